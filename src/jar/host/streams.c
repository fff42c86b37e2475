#include "jar/host/streams.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/libc.h"
#include "jar/host/signals.h"

#define DRAIN_CHECK_MS 100
#define INPUT_COPY_MAX (64 << 20)

/*
 * A pipe without a name can be opened only by those who hold it already, so its mode guards
 * nothing. Widening that beats a relay, which would read more input than the command does.
 */
static bool open_up_pipe(int fd, const struct stat *st)
{
	struct statfs fs;

	if (!S_ISFIFO(st->st_mode) || fstatfs(fd, &fs) < 0 || fs.f_type != PIPEFS_MAGIC)
		return false;

	mode_t right = (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY ? S_IROTH : S_IWOTH;

	return (st->st_mode & right) || fchmod(fd, (st->st_mode & ALLPERMS) | right) == 0;
}

/* Returns whether it moved anything. Once a write fails, the command's writes fail too. */
static bool pump(struct relay *relay)
{
	char chunk[65536];
	ssize_t len = relay->to_pipe ? splice(relay->from.fd, NULL, relay->to.fd, NULL,
					      sizeof(chunk), SPLICE_F_NONBLOCK)
				     : read(relay->from.fd, chunk, sizeof(chunk));

	if (len == 0 || (len < 0 && errno == EAGAIN))
		return false;
	if (len > 0 && (relay->to_pipe || fd_write_all(relay->to.fd, chunk, len) == 0))
		return true;
	relay->error = errno;
	loop_drop(relay->loop, &relay->from);
	return false;
}

static bool holds_output(const struct relay *relay)
{
	int waiting = 0;

	return relay->from.fd >= 0 && ioctl(relay->from.fd, FIONREAD, &waiting) == 0 && waiting;
}

/* A named pipe whose reader stalls must hold up the command, but not signals and the timeout. */
static void on_ready(void *data, uint32_t events)
{
	struct relay *relay = data;
	bool stalled = !pump(relay) && holds_output(relay);

	(void)events;
	if (relay->to_pipe)
		loop_watch(relay->loop, &relay->to, stalled ? EPOLLOUT : 0);
	if (relay->from.fd >= 0)
		loop_watch(relay->loop, &relay->from, relay->to.events ? 0 : EPOLLIN);
}

static void drain(struct relay *relay, uint64_t deadline)
{
	while (holds_output(relay)) {
		if (pump(relay))
			continue;
		if (signals_or_deadline(deadline))
			return;
		poll(&(struct pollfd){ relay->to.fd, POLLOUT, 0 }, 1, DRAIN_CHECK_MS);
	}
}

static int add_relay(struct streams *streams, int fd, bool to_pipe, const struct caller *caller,
		     struct loop *loop)
{
	struct relay *relay = &streams->relays[streams->len];
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	*relay = (struct relay){
		.from = { ends[0], on_ready, relay },
		.to = { fd, on_ready, relay },
		.to_pipe = to_pipe,
		.loop = loop,
		.jar_end = ends[1],
	};
	streams->len++;
	if (fchown(ends[1], caller->jar_uid, caller->jar_gid) < 0 && fchmod(ends[1], 0602) < 0)
		return -1;
	return fcntl(ends[0], F_SETFL, O_NONBLOCK) < 0 ? -1
						       : loop_watch(loop, &relay->from, EPOLLIN);
}

/* Unlike a pipe, a copy in memory can be sought in and mapped, as the file could. */
static int copy_input(struct streams *streams, const struct stat *st)
{
	if (!S_ISREG(st->st_mode) || (st->st_mode & S_IROTH) || !st->st_size ||
	    st->st_size > INPUT_COPY_MAX || (fcntl(STDIN_FILENO, F_GETFL) & O_ACCMODE) != O_RDONLY)
		return 0;

	off_t offset = lseek(STDIN_FILENO, 0, SEEK_CUR);

	streams->input = memfd_create("stdin", MFD_CLOEXEC);
	if (streams->input < 0 || file_copy_bytes(STDIN_FILENO, streams->input, st) < 0)
		return -1;
	return lseek(streams->input, offset, SEEK_SET) < 0 ? -1 : 0;
}

int streams_open(struct streams *streams, struct jar *jar, struct loop *loop, struct error *error)
{
	const struct plan *plan = jar->plan;
	struct stat st[3];

	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		if (fstat(fd, &st[fd]) < 0 || S_ISDIR(st[fd].st_mode)) {
			error_set(
				error, 0,
				"descriptor %d is closed, or is a folder, which would lead out of the jar",
				fd);
			return error_remedy(error, "redirect it to a file or to /dev/null");
		}
		if (!plan->caller.shifted || open_up_pipe(fd, &st[fd]) || fd == STDIN_FILENO ||
		    !(S_ISREG(st[fd].st_mode) || S_ISFIFO(st[fd].st_mode)))
			continue;
		/* Two pipes in front of one file would lose the order of the lines. */
		bool joined = streams->len && st[fd].st_dev == st[fd - 1].st_dev &&
			      st[fd].st_ino == st[fd - 1].st_ino;

		if (!joined &&
		    add_relay(streams, fd, S_ISFIFO(st[fd].st_mode), &plan->caller, loop) < 0) {
			error_set(error, errno, "cannot make a pipe for the command's output");
			return error_remedy(error,
					    "check the limit on open files, with `ulimit -n`");
		}
		jar->streams[fd] = streams->relays[streams->len - 1].jar_end;
	}
	if (plan->caller.shifted && copy_input(streams, &st[STDIN_FILENO]) < 0) {
		error_set(error, errno, "cannot copy the standard input for the command");
		return error_remedy(error, "pass it through a pipe");
	}
	jar->streams[STDIN_FILENO] = streams->input;
	FOR_EACH(fd, &plan->kept_fds)
		if (plan->caller.shifted && fstat(*fd, st) == 0)
			open_up_pipe(*fd, st);
	return 0;
}

int streams_close(struct streams *streams, uint64_t deadline, struct error *error)
{
	int cause = 0;

	/* The caller's next reader goes on where the command stopped. */
	if (streams->input >= 0)
		lseek(STDIN_FILENO, lseek(streams->input, 0, SEEK_CUR), SEEK_SET);
	fd_close(&streams->input);

	for (; streams->len; streams->len--) {
		struct relay *relay = &streams->relays[streams->len - 1];

		drain(relay, deadline);
		streams->cut |= holds_output(relay);
		loop_watch(relay->loop, &relay->to, 0);
		loop_drop(relay->loop, &relay->from);
		fd_close(&relay->jar_end);
		/* A reader that has gone is the command's news, and it has had it. */
		if (relay->error != EPIPE)
			cause = cause ?: relay->error;
	}
	if (!cause)
		return 0;
	error_set(error, cause, "cannot write the command's output");
	return error_remedy(error, "free some space, or send the output elsewhere");
}
