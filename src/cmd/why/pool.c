#include "cmd/why/pool.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/process.h"
#include "base/text.h"
#include "batch/caller-state.h"

#define PROGRESS_PERIOD_MS 500

/* One call of pool_run(). The trials end in any order. */
struct batch {
	struct pool *pool;
	const struct ids *sets;
	bool *passed;
	size_t started, running;
	pid_t *workers;	      /* by set; 0 unless it runs */
	struct pollfd *polls; /* the signals, then the channel of each set or -1 */
};

int pool_open(struct pool *pool, const struct experiment *experiment, size_t jobs,
	      struct error *error)
{
	sigset_t set;

	pool->experiment = experiment;
	pool->jobs = jobs;
	pool->began = clock_now();
	pool->console.has_progress =
		isatty(STDERR_FILENO) && !streq(getenv("TERM") ?: "dumb", "dumb");
	caller_ending_signals(&set);
	sigprocmask(SIG_BLOCK, &set, NULL);
	signal(SIGCHLD, SIG_DFL);
	pool->signals = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	return pool->signals < 0 ? error_set(error, errno, "cannot take over the signals") : 0;
}

void pool_close(struct pool *pool)
{
	fd_close(&pool->signals);
	outcome_clear(&pool->normal);
	outcome_clear(&pool->open);
}

static int start_next(struct batch *batch, struct error *error)
{
	size_t index = batch->started;
	pid_t self = getpid();
	int ends[2];

	if (channel_open(ends) < 0)
		return error_set(error, errno, "cannot start a trial (try fewer --jobs)");

	AUTO_CLOSE int ours = ends[0];
	AUTO_CLOSE int theirs = ends[1];
	pid_t worker = fork();

	if (worker < 0)
		return error_set(error, errno, "cannot start a trial (try fewer --jobs)");
	if (worker == 0) {
		if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != self || setsid() < 0)
			_exit(EXIT_BELLJAR);
		trial_main(batch->pool->experiment, &batch->sets[index], theirs);
	}
	batch->workers[index] = worker;
	batch->polls[1 + index] = (struct pollfd){ fd_take(&ours), POLLIN, 0 };
	batch->started++;
	batch->running++;
	return 0;
}

static void reap(struct batch *batch, size_t index)
{
	fd_close(&batch->polls[1 + index].fd);
	process_wait(batch->workers[index]);
	batch->workers[index] = 0;
	batch->running--;
}

static void keep_if_first(struct pool *pool, bool is_normal, struct outcome *outcome)
{
	bool *has = is_normal ? &pool->has_normal : &pool->has_open;

	if (*has)
		return;
	*has = true;
	*(is_normal ? &pool->normal : &pool->open) = *outcome;
	*outcome = (struct outcome){ 0 };
}

/* A worker writes to its channel, or closes it, only when its jar is gone. */
static int collect(struct batch *batch, size_t index, struct error *error)
{
	AUTO_OUTCOME struct outcome outcome = { 0 };
	int received = trial_receive(batch->polls[1 + index].fd, &outcome);

	reap(batch, index);
	/* A trial that never ran its course says nothing about the command. */
	if (outcome.error.what) {
		*error = outcome.error;
		outcome.error = (struct error){ 0 };
		return -1;
	}
	if (received < 0 || outcome.verdict == VERDICT_INTERRUPTED) {
		error_set(error, 0, "a trial was ended from outside, or for want of memory");
		return error_remedy(error, "run again, perhaps with fewer --jobs");
	}
	batch->passed[index] = outcome.verdict == VERDICT_PASSED;
	batch->pool->runs++;
	keep_if_first(batch->pool, !batch->sets[index].len, &outcome);
	return 0;
}

static void show_progress(const struct batch *batch)
{
	struct pool *pool = batch->pool;
	size_t len = batch->sets[batch->started - 1].len;
	AUTO_FREE char *text = xasprintf(
		"%zu run%s done in %" PRIu64 "s; trying %zu setting%s (Ctrl-C: the best so far)",
		pool->runs, text_plural(pool->runs), (clock_now() - pool->began) / SECOND, len,
		text_plural(len));

	console_progress(&pool->console, text);
}

static int wait_for_news(struct batch *batch, struct error *error)
{
	struct pool *pool = batch->pool;
	int patience = pool->console.has_progress ? PROGRESS_PERIOD_MS : -1;
	struct signalfd_siginfo info;

	show_progress(batch);
	if (poll(batch->polls, 1 + batch->started, patience) < 0)
		return errno == EINTR ? 0 : error_set(error, errno, "cannot wait for the trials");
	if (read(pool->signals, &info, sizeof(info)) == sizeof(info)) {
		pool->interrupted = (int)info.ssi_signo;
		return -1;
	}
	for (size_t i = 0; i < batch->started; i++)
		if (batch->polls[1 + i].revents && collect(batch, i, error) < 0)
			return -1;
	return 0;
}

int pool_run(struct pool *pool, const struct ids *sets, size_t count, bool *passed,
	     struct error *error)
{
	AUTO_FREE pid_t *workers = xcalloc(count, sizeof(*workers));
	AUTO_FREE struct pollfd *polls = xcalloc(1 + count, sizeof(*polls));
	struct batch batch = { pool, sets, .workers = workers, .polls = polls };
	int result = 0;

	batch.passed = passed;
	polls[0] = (struct pollfd){ pool->signals, POLLIN, 0 };
	while (result == 0 && (batch.started < count || batch.running))
		result = batch.started < count && batch.running < pool->jobs
				 ? start_next(&batch, error)
				 : wait_for_news(&batch, error);

	/* A trial has nothing to save, and its jar goes with its worker. */
	for (size_t i = 0; i < batch.started; i++) {
		if (workers[i]) {
			kill(workers[i], SIGKILL);
			reap(&batch, i);
		}
	}
	console_progress(&pool->console, NULL);
	return result;
}
