#include "cmd/trials/reader-process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/libc.h"
#include "base/process.h"
#include "frameworks/result-reader.h"

static ssize_t take_some(struct result_reader *reader, int in)
{
	char bytes[65536];
	ssize_t len = TEMP_FAILURE_RETRY(read(in, bytes, sizeof(bytes)));

	if (len > 0)
		result_reader_feed(reader, bytes, len, clock_read(CLOCK_REALTIME));
	return len;
}

/* A server that the command has left running outside may hold the pipe open for ever. */
static void take_all(struct result_reader *reader, int in, int leash)
{
	struct pollfd ends[] = { { in, POLLIN }, { leash, POLLIN } };
	int left = 0;

	while (TEMP_FAILURE_RETRY(poll(ends, ARRAY_SIZE(ends), -1)) > 0 && !ends[1].revents)
		if (take_some(reader, in) <= 0)
			return;
	ioctl(in, FIONREAD, &left);
	for (ssize_t len; left > 0 && (len = take_some(reader, in)) > 0;)
		left -= (int)len;
}

static int reader_main(const struct test_calls *calls, const struct plan *plan, int in, int leash,
		       int out)
{
	AUTO_TEST_RESULTS struct test_results results = { 0 };
	AUTO_BUF struct buf packed = { 0 };
	const struct caller *caller = &plan->caller;
	struct result_reader reader = { calls, &results, plan->folder ? plan : NULL };

	process_forget_caller();
	if (fd_close_others((int[]){ in, leash, out }, 3) < 0 ||
	    (caller->shifted && process_become(caller->jar_uid, caller->jar_gid) < 0) ||
	    process_drop_rights() < 0)
		return -1;
	take_all(&reader, in, leash);
	result_reader_finish(&reader);
	test_results_pack(&results, &packed);
	return fd_write_all(out, packed.data, packed.len);
}

int reader_process_start(struct reader_process *reader, const struct test_calls *calls,
			 const struct plan *plan, int out)
{
	int output[2], leash[2];

	if (pipe2(output, O_CLOEXEC) < 0)
		return -1;

	AUTO_CLOSE int in = output[0], pipe_end = output[1];

	if (pipe2(leash, O_CLOEXEC) < 0)
		return -1;

	AUTO_CLOSE int held = leash[0];

	*reader = (struct reader_process){ fork(), leash[1] };
	if (reader->pid == 0)
		_exit(reader_main(calls, plan, in, held, out) < 0 ? EXIT_BELLJAR : 0);
	return reader->pid < 0 || dup2(pipe_end, STDOUT_FILENO) < 0 ? -1
								    : dup2(pipe_end, STDERR_FILENO);
}

int reader_process_finish(struct reader_process *reader)
{
	fd_close(&reader->leash);
	return process_wait(reader->pid) == 0 ? 0 : -1;
}
