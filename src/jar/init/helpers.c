#include "jar/init/helpers.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/process.h"
#include "base/text.h"

/* Work counts for this long after it was seen. A server that only polls is soon missed. */
#define MEMORY (90 * MILLISECOND)
/* Where a connection through a door is looked for. A busy server can have thousands. */
#define DOOR_DESCRIPTORS 32
/* Likewise a listening socket, which a JVM opens after all its libraries. */
#define LISTENER_DESCRIPTORS 256
#define NULL_DEVICE makedev(1, 3)

/* A process's standard input. One whose pipe has no writer left is called a filter here. */
enum input {
	INPUT_OTHER,
	INPUT_PIPE, /* made in the jar */
	INPUT_SPENT,
	INPUT_UNREAD, /* bytes are left, but no writer */
};

/* How long a filter may go without writing: it may sleep between lines, or before the first. */
static const uint64_t pauses[] = { [INPUT_SPENT] = SECOND / 2, [INPUT_UNREAD] = 2 * SECOND };

struct sample {
	enum input input;
	bool has_output; /* one of the caller's streams */
	bool stalled;	 /* by a reader outside the jar */
	bool runs;
	uint64_t written;
};

static void add_stream(struct helpers *helpers, int fd)
{
	struct stat st;

	if (fstat(fd, &st) == 0 && !(S_ISCHR(st.st_mode) && st.st_rdev == NULL_DEVICE))
		*LIST_ADD(&helpers->streams) = st;
}

void helpers_open(struct helpers *helpers, const struct plan *plan)
{
	*helpers = (struct helpers){ .has_doors = doors_any(&plan->doors) };
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		add_stream(helpers, fd);
	FOR_EACH(fd, &plan->kept_fds)
		add_stream(helpers, *fd);
}

static bool is_callers(const struct helpers *helpers, const struct stat *st)
{
	FOR_EACH(stream, &helpers->streams)
		if (stream->st_dev == st->st_dev && stream->st_ino == st->st_ino)
			return true;
	return false;
}

static bool stat_descriptor(pid_t pid, int fd, struct stat *st)
{
	AUTO_FREE char *path = process_descriptor_path(pid, fd);

	return stat(path, st) == 0;
}

/* A copy of a descriptor, or -1. Containers refuse the call, but a pipe can be opened anew. */
static int borrow(pid_t pid, int fd, const struct stat *st)
{
	AUTO_CLOSE int process = (int)syscall(SYS_pidfd_open, pid, 0);
	AUTO_FREE char *path = process_descriptor_path(pid, fd);
	int copy = (int)syscall(SYS_pidfd_getfd, process, fd, 0);

	if (copy >= 0 || !S_ISFIFO(st->st_mode))
		return copy;
	return open(path, (fd ? O_WRONLY : O_RDONLY) | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

static enum input find_input(const struct helpers *helpers, pid_t pid)
{
	struct stat st;

	if (!stat_descriptor(pid, STDIN_FILENO, &st) || !S_ISFIFO(st.st_mode) ||
	    is_callers(helpers, &st))
		return INPUT_OTHER;

	AUTO_CLOSE int copy = borrow(pid, STDIN_FILENO, &st);
	struct pollfd pipe = { copy, POLLIN, 0 };

	if (poll(&pipe, 1, 0) <= 0 || !(pipe.revents & POLLHUP))
		return INPUT_PIPE;
	return pipe.revents & POLLIN ? INPUT_UNREAD : INPUT_SPENT;
}

static bool is_full(pid_t pid, int fd, const struct stat *st)
{
	AUTO_CLOSE int copy = borrow(pid, fd, st);
	struct sockaddr_storage peer;

	/* A listener and the reading end of a pipe have no room either. */
	if (copy < 0 || (fcntl(copy, F_GETFL) & O_ACCMODE) == O_RDONLY ||
	    (S_ISSOCK(st->st_mode) &&
	     getpeername(copy, (struct sockaddr *)&peer, &(socklen_t){ sizeof(peer) }) < 0))
		return false;
	return poll(&(struct pollfd){ copy, POLLOUT, 0 }, 1, 0) == 0;
}

static void find_outputs(const struct helpers *helpers, pid_t pid, struct sample *sample)
{
	int last = helpers->has_doors ? DOOR_DESCRIPTORS : STDERR_FILENO;

	for (int fd = STDOUT_FILENO; fd <= last && !sample->stalled; fd++) {
		struct stat st;

		if (!stat_descriptor(pid, fd, &st))
			continue;

		bool callers = is_callers(helpers, &st);

		sample->has_output |= callers;
		if (callers || (helpers->has_doors && S_ISSOCK(st.st_mode)))
			sample->stalled = is_full(pid, fd, &st);
	}
}

static bool listens(pid_t pid, int fd, const struct stat *st)
{
	AUTO_CLOSE int copy = borrow(pid, fd, st);
	int accepts = 0;

	getsockopt(copy, SOL_SOCKET, SO_ACCEPTCONN, &accepts, &(socklen_t){ sizeof(accepts) });
	return accepts;
}

static bool is_server(pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/fd", pid);
	AUTO_CLOSEDIR DIR *fds = fd_opendir(AT_FDCWD, path);
	const struct dirent *entry;
	struct stat st;

	for (int i = 0; fds && i < LISTENER_DESCRIPTORS && (entry = fd_readdir(fds)); i++)
		if (fstatat(dirfd(fds), entry->d_name, &st, 0) == 0 && S_ISSOCK(st.st_mode) &&
		    listens(pid, (int)strtol(entry->d_name, NULL, 10), &st))
			return true;
	return false;
}

/* The state, unlike the CPU time, is as telling on a machine that is overloaded. */
static bool has_running_thread(pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task", pid);
	AUTO_CLOSEDIR DIR *threads = fd_opendir(AT_FDCWD, path);

	for (const struct dirent *entry; threads && (entry = fd_readdir(threads));) {
		struct process_info info;

		if (process_read(dirfd(threads), (pid_t)strtol(entry->d_name, NULL, 10), &info) ==
			    0 &&
		    (info.state == 'R' || info.state == 'D'))
			return true;
	}
	return false;
}

/* It includes the children that the process has reaped. */
static uint64_t bytes_written(pid_t pid)
{
	long count = process_read_number(pid, "io", "wchar:", 10);

	return count < 0 ? 0 : count;
}

static struct sample take_sample(const struct helpers *helpers, pid_t pid)
{
	struct sample sample = { .input = find_input(helpers, pid) };

	/*
	 * In this order, a writer whose reader has just made room is seen at one step or the
	 * next.
	 */
	find_outputs(helpers, pid, &sample);
	sample.runs = has_running_thread(pid);
	/* A server never ends, and what it writes when its clients are gone is only its log. */
	if (sample.input != INPUT_UNREAD && is_server(pid))
		return (struct sample){ .stalled = sample.stalled, .runs = sample.runs };
	sample.written = bytes_written(pid);
	return sample;
}

static enum work work_of(const struct sample *sample)
{
	if (sample->stalled)
		return sample->input >= INPUT_PIPE ? WORK_PIPED : WORK_OUTPUT;
	if (!sample->runs)
		return WORK_NONE;
	if (sample->input >= INPUT_SPENT)
		return WORK_PIPED;
	return sample->has_output ? WORK_OUTPUT : WORK_ASIDE;
}

/* Whether it has changed within @span. The first count is a change. */
static bool advances(struct progress *progress, uint64_t bytes, uint64_t now, uint64_t span)
{
	if (bytes != progress->bytes || !progress->changed)
		*progress = (struct progress){ bytes, now };
	return now - progress->changed < span;
}

enum work helpers_look(struct helpers *helpers)
{
	uint64_t now = clock_now(), written = 0, filtered = 0, pause = 0;
	struct processes processes = process_list_descendants();
	bool pipeline_runs = false;

	FOR_EACH(process, &processes) {
		struct sample sample = take_sample(helpers, process->pid);

		helpers->seen[work_of(&sample)] = now;
		pipeline_runs |= sample.runs && sample.input == INPUT_PIPE;
		written += sample.written;
		filtered += sample.input >= INPUT_SPENT ? sample.written : 0;
		pause = MAX(pause, pauses[sample.input]);
	}
	free(processes.items);

	/* One that has had input left gets as long for its last line as for the others. */
	helpers->pause = pause = pause ? MAX(pause, helpers->pause) : 0;

	bool writes = advances(&helpers->all, written, now, MEMORY);

	/* A filter also waits for the later stages of its pipeline. */
	if (advances(&helpers->filters, filtered, now, pause) || (pause && pipeline_runs))
		helpers->seen[WORK_PIPED] = now;
	for (enum work work = WORK_PIPED; work > WORK_NONE; work--)
		if (helpers->seen[work] && now - helpers->seen[work] < MEMORY)
			return work;
	return writes ? WORK_ASIDE : WORK_NONE;
}

struct processes helpers_find_holders(const struct helpers *helpers)
{
	struct processes processes = process_list_descendants(), holders = { 0 };
	bool awaited = false;

	FOR_EACH(process, &processes) {
		struct sample sample = take_sample(helpers, process->pid);

		awaited |= sample.input == INPUT_PIPE && sample.has_output;
		if (sample.input != INPUT_PIPE)
			*LIST_ADD(&holders) = *process;
	}
	free(processes.items);
	if (!awaited)
		holders.len = 0;
	return holders;
}
