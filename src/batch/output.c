/*
 * Keeps the output of jobs apart. They take turns in the order in which they started: the first is
 * shown as it prints, and the others wait in the spool. That is one file without a name, in which
 * each job has a chain of chunks, so that neither memory nor descriptors grow with what they print.
 */
#include "batch/pool.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/libc.h"
#include "base/text.h"

#define ERASE_LINE "\r\033[K"
#define PROGRESS_PERIOD (250 * MILLISECOND)
#define LAST_WAIT_MILLISECONDS 2000

/* What one read from a job gave. The spool holds it as it is, up to the end of its data. */
struct output_chunk {
	off_t next; /* in the spool; first, so that it can be rewritten alone */
	int stream;
	unsigned int len;
	char data[65536];
};

#define CHUNK_HEAD offsetof(struct output_chunk, data)

/*
 * The line of progress
 */

void output_erase_progress(struct pool *pool)
{
	if (pool->progress_shown)
		fd_write_all(STDERR_FILENO, ERASE_LINE, strlen(ERASE_LINE));
	pool->progress_shown = false;
}

static void show_progress(void *data)
{
	struct pool *pool = data;
	AUTO_BUF struct buf line = { 0 };
	struct winsize size = { 0 };

	loop_timer_start(&pool->loop, &pool->progress, PROGRESS_PERIOD);
	if (pool->mid_line[STDOUT_FILENO])
		return;
	buf_add_text(&line, ERASE_LINE "belljar: ");
	pool->batch->progress(pool->batch->data, &line);

	/* A line that wraps cannot be erased. No character is wider than its UTF-8 is long. */
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);

	size_t len = MIN(line.len, strlen(ERASE_LINE) + (size.ws_col ?: 80) - 1);

	while ((line.data[len] & 0xc0) == 0x80)
		len--;
	fd_write_all(STDERR_FILENO, line.data, len);
	pool->progress_shown = true;
}

bool batch_can_show_progress(void)
{
	return isatty(STDERR_FILENO) && !streq(getenv("TERM") ?: "dumb", "dumb");
}

void output_start(struct pool *pool)
{
	const struct batch *batch = pool->batch;
	bool in_turn = batch->output == OUTPUT_IN_TURN;
	struct stat out, err;

	pool->one_stream = in_turn && fstat(STDOUT_FILENO, &out) == 0 &&
			   fstat(STDERR_FILENO, &err) == 0 && out.st_dev == err.st_dev &&
			   out.st_ino == err.st_ino;
	pool->progress = (struct loop_timer){ show_progress, pool };
	/* Output that reaches the terminal past us, as through `tee`, would run into the line. */
	if (batch->progress && (in_turn ? pool->one_stream : batch->output != OUTPUT_SHARED) &&
	    batch_can_show_progress())
		loop_timer_start(&pool->loop, &pool->progress, in_turn ? PROGRESS_PERIOD : 0);
}

/*
 * Passing output on
 */

/* Signals are blocked, so a plain write() to a pager would put Ctrl-C off until it is paged. */
static int wait_for_room(const struct pool *pool, int fd)
{
	struct pollfd fds[] = { { fd, POLLOUT }, { pool->signals.fd, POLLIN } };

	while (!fds[0].revents) {
		int ready = poll(fds, 2, pool->batch->interrupted ? LAST_WAIT_MILLISECONDS : -1);

		if (!ready)
			errno = ETIMEDOUT;
		if (ready <= 0 && errno != EINTR)
			return -1;
		if (fds[1].revents)
			pool->signals.ready(pool->signals.data, EPOLLIN);
	}
	return 0;
}

/* After a failure the rest is dropped, so that no job waits for ever. */
static void show(struct pool *pool, const struct output_chunk *chunk)
{
	int *failure = &pool->batch->output_failure;

	output_erase_progress(pool);
	/* Room in a pipe is room for PIPE_BUF bytes. */
	for (size_t at = 0; at < chunk->len && !*failure; at += PIPE_BUF)
		if (wait_for_room(pool, chunk->stream) < 0 ||
		    fd_write_all(chunk->stream, chunk->data + at, MIN(chunk->len - at, PIPE_BUF)) <
			    0)
			*failure = errno;
	pool->mid_line[chunk->stream] = !*failure && chunk->data[chunk->len - 1] != '\n';
}

/*
 * The spool
 */

/* Returns whether there was room. If not, the chain stays as it was. */
static bool spool_add(struct worker *worker, const struct output_chunk *chunk)
{
	struct pool *pool = worker->pool;
	ssize_t size = (ssize_t)(CHUNK_HEAD + chunk->len);
	off_t at = pool->spool_end;

	if (pool->spool < 0)
		pool->spool = file_open_temporary();
	if (pwrite(pool->spool, chunk, size, at) != size)
		return false;
	if (!worker->spooled)
		worker->first_spooled = at;
	else if (pwrite(pool->spool, &at, sizeof(at), worker->last_spooled) != sizeof(at))
		return false;
	worker->last_spooled = at;
	worker->spooled++;
	pool->spooled++;
	pool->spool_end += size;
	return true;
}

/* Takes the first chunk of a worker that has one. */
static int spool_take(struct worker *worker, struct output_chunk *chunk)
{
	struct pool *pool = worker->pool;
	off_t at = worker->first_spooled;

	errno = EIO; /* for a read that falls short */
	if (pread(pool->spool, chunk, CHUNK_HEAD, at) != CHUNK_HEAD ||
	    pread(pool->spool, chunk->data, MIN(chunk->len, sizeof(chunk->data)),
		  at + (off_t)CHUNK_HEAD) != (ssize_t)chunk->len)
		return -1;
	worker->first_spooled = chunk->next;
	worker->spooled--;
	/* Whenever nothing waits, the file starts over. */
	if (!--pool->spooled && ftruncate(pool->spool, 0) == 0)
		pool->spool_end = 0;
	return 0;
}

/*
 * Turns
 */

static void listen_to(struct worker *worker, uint32_t events)
{
	struct batch *batch = worker->pool->batch;

	for (size_t i = 0; i < ARRAY_SIZE(worker->pipes); i++) {
		struct loop_watch *watch = &worker->pipes[i].watch;

		if (watch->fd >= 0 && loop_watch(&worker->pool->loop, watch, events) < 0) {
			batch->output_failure = batch->output_failure ?: errno;
			fd_close(&watch->fd);
		}
	}
}

static void read_pipe(void *data, uint32_t events)
{
	struct job_pipe *pipe = data;
	struct worker *worker = pipe->worker;
	const struct batch *batch = worker->pool->batch;
	struct buf *kept = &worker->job->output[pipe - worker->pipes];
	AUTO_FREE struct output_chunk *chunk = xreallocarray(NULL, 1, sizeof(*chunk));
	ssize_t len = TEMP_FAILURE_RETRY(read(pipe->watch.fd, chunk->data, sizeof(chunk->data)));

	(void)events;
	chunk->next = 0;
	chunk->stream = pipe->stream;
	chunk->len = len;
	if (len <= 0) {
		loop_drop(&worker->pool->loop, &pipe->watch);
	} else if (batch->output == OUTPUT_KEPT) {
		buf_add(kept, chunk->data, MIN(chunk->len, JOB_OUTPUT_MAX - kept->len));
	} else if (worker == worker->pool->first) {
		show(worker->pool, chunk);
	} else if (!spool_add(worker, chunk)) {
		worker->held = TAKE(chunk);
		listen_to(worker, 0);
	}
}

static void begin_turn(struct worker *worker)
{
	struct pool *pool = worker->pool;
	struct batch *batch = pool->batch;
	AUTO_FREE struct output_chunk *chunk = xreallocarray(NULL, 1, sizeof(*chunk));

	if (batch->before_output) {
		output_erase_progress(pool);
		batch->before_output(batch->data, worker->job);
	}
	while (worker->spooled && !batch->output_failure) {
		if (spool_take(worker, chunk) < 0)
			batch->output_failure = errno;
		else
			show(pool, chunk);
	}
	if (worker->held) {
		show(pool, worker->held);
		free(TAKE(worker->held));
		listen_to(worker, EPOLLIN);
	}
}

static void end_turn(struct pool *pool)
{
	const struct batch *batch = pool->batch;

	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
		if (pool->mid_line[fd])
			fd_write_all(fd, "\n", 1);
		pool->mid_line[fd] = false;
	}
	if (batch->after_output) {
		output_erase_progress(pool);
		batch->after_output(batch->data, pool->first->job);
	}
	output_drop_first(pool);
}

int output_enter(struct worker *worker, int ends[2])
{
	struct pool *pool = worker->pool;
	bool captured = pool->batch->output == OUTPUT_IN_TURN || pool->batch->output == OUTPUT_KEPT;

	for (int i = 0; i < 2; i++)
		worker->pipes[i] = (struct job_pipe){ { -1, read_pipe, &worker->pipes[i] },
						      worker,
						      STDOUT_FILENO + i };
	*(pool->last ? &pool->last->next : &pool->first) = worker;
	pool->last = worker;
	if (worker == pool->first)
		begin_turn(worker);

	/* Where both streams go to one place, one pipe keeps their order. */
	for (int i = 0; captured && i < (pool->one_stream ? 1 : 2); i++) {
		int pair[2];

		if (pipe2(pair, O_CLOEXEC) < 0)
			return -1;
		worker->pipes[i].watch.fd = pair[0];
		ends[i] = pair[1];
		listen_to(worker, EPOLLIN);
	}
	return 0;
}

void output_advance(struct pool *pool)
{
	while (pool->first && pool->first->job->state != JOB_RUNNING &&
	       pool->first->pipes[0].watch.fd < 0 && pool->first->pipes[1].watch.fd < 0) {
		end_turn(pool);
		if (pool->first)
			begin_turn(pool->first);
	}
}

void output_drop_first(struct pool *pool)
{
	AUTO_FREE struct worker *worker = pool->first;

	pool->first = worker->next;
	if (!pool->first)
		pool->last = NULL;
	fd_close(&worker->channel.fd);
	fd_close(&worker->pipes[0].watch.fd);
	fd_close(&worker->pipes[1].watch.fd);
	free(worker->held);
}
