#include "batch/pool.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/process.h"

/* The request to end at which belljar stops asking, and kills. */
#define LAST_REQUEST 3

/*
 * Signals
 */

bool caller_has_terminal(void)
{
	AUTO_CLOSE int fd = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	return fd >= 0;
}

void caller_ending_signals(sigset_t *set)
{
	struct sigaction hang_up;

	sigemptyset(set);
	sigaddset(set, SIGINT);
	sigaddset(set, SIGQUIT);
	sigaddset(set, SIGTERM);
	/* A signal that is ignored would arrive once it is blocked. */
	if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN)
		sigaddset(set, SIGHUP);
}

static void signal_workers(const struct pool *pool, int number)
{
	/* A jar goes with its supervisor, once its init has ended the processes in it. */
	bool alone = pool->shares_terminal || pool->abandoned;

	/* One that has not yet made its own group is still reached by its pid. */
	for (const struct worker *worker = pool->first; worker; worker = worker->next)
		if (worker->pid > 0 && (alone || kill(-worker->pid, number) < 0))
			kill(worker->pid, number);
}

static void abandon(struct pool *pool)
{
	pool->abandoned = true;
	signal_workers(pool, SIGKILL);
}

static void request_end(struct pool *pool, int number, bool from_keyboard)
{
	struct batch *batch = pool->batch;

	if (!batch->interrupted) {
		batch->interrupted = number;
		batch->from_keyboard = from_keyboard;
	} else if (number == SIGPIPE) {
		return;
	}
	if (batch->disposable)
		abandon(pool);
	else if (from_keyboard && pool->shares_terminal)
		return;
	else if (++pool->requests >= LAST_REQUEST)
		signal_workers(pool, SIGKILL);
	else
		signal_workers(pool, number == SIGPIPE ? SIGTERM : number);
}

static void take_signal(void *data, uint32_t events)
{
	struct pool *pool = data;
	struct signalfd_siginfo info;

	(void)events;
	if (read(pool->signals.fd, &info, sizeof(info)) != sizeof(info))
		return;

	int number = (int)info.ssi_signo;

	if (number == SIGUSR1 || number == SIGUSR2) {
		signal_workers(pool, number);
	} else if (number == SIGTSTP) {
		output_erase_progress(pool);
		signal_workers(pool, SIGTSTP);
		process_suffer(SIGTSTP);
		signal_workers(pool, SIGCONT);
	} else {
		request_end(pool, number, info.ssi_code == SI_KERNEL && number != SIGHUP);
	}
}

static int watch_signals(struct pool *pool)
{
	sigset_t set;

	caller_ending_signals(&set);
	if (!pool->batch->disposable) {
		sigaddset(&set, SIGPIPE);
		sigaddset(&set, SIGUSR1);
		sigaddset(&set, SIGUSR2);
	}
	if (!pool->shares_terminal)
		sigaddset(&set, SIGTSTP);
	sigprocmask(SIG_BLOCK, &set, NULL);

	pool->signals.fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	return pool->signals.fd < 0 ? -1 : loop_watch(&pool->loop, &pool->signals, EPOLLIN);
}

/*
 * Workers
 */

/* Closes and frees without a word to epoll, whose set a forked process shares with its parent. */
static void pool_clear(struct pool *pool)
{
	while (pool->first)
		output_drop_first(pool);
	fd_close(&pool->signals.fd);
	fd_close(&pool->spool);
	loop_close(&pool->loop);
}

static void end_job(struct worker *worker, enum job_state state)
{
	struct pool *pool = worker->pool;
	const struct batch *batch = pool->batch;

	loop_drop(&pool->loop, &worker->channel);
	worker->pid = 0;
	worker->job->state = state;
	pool->running--;
	if (!pool->abandoned && batch->ended && batch->ended(batch->data, worker->job) < 0)
		abandon(pool);
}

/* A worker writes to its channel, or closes it, only when nothing else is left to do. */
static void collect(void *data, uint32_t events)
{
	struct worker *worker = data;
	int received = job_receive(worker->job, worker->channel.fd);

	(void)events;
	worker->job->status = process_wait(worker->pid);
	if (received == 0)
		end_job(worker, JOB_ANSWERED);
	else
		end_job(worker, worker->pool->requests >= LAST_REQUEST ? JOB_KILLED : JOB_SILENT);
}

static int redirect(enum batch_output output, const int ends[2])
{
	if (output == OUTPUT_SHARED)
		return 0;

	AUTO_CLOSE int null =
		open("/dev/null", (output == OUTPUT_NONE ? O_RDWR : O_RDONLY) | O_CLOEXEC);
	int out = ends[0] >= 0 ? ends[0] : null;

	if (null < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(out, STDOUT_FILENO) < 0)
		return -1;
	return dup2(ends[1] >= 0 ? ends[1] : out, STDERR_FILENO);
}

static _Noreturn void worker_main(struct pool *pool, struct job *job, pid_t parent, int ends[2])
{
	const struct batch *batch = pool->batch;

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent ||
	    (!pool->shares_terminal && setsid() < 0) || redirect(batch->output, ends) < 0)
		_exit(EXIT_BELLJAR);
	fd_close(&ends[0]);
	fd_close(&ends[1]);
	pool_clear(pool);
	batch->run(batch->data, job);
	_exit(job_answer(job) < 0 ? EXIT_BELLJAR : 0);
}

static int fork_worker(struct worker *worker, int ends[2])
{
	pid_t self = getpid();
	int pair[2];

	if (output_enter(worker, ends) < 0 || channel_open(pair) < 0)
		return -1;

	AUTO_CLOSE int theirs = pair[1];

	worker->channel.fd = pair[0];
	if (loop_watch(&worker->pool->loop, &worker->channel, EPOLLIN) < 0)
		return -1;
	worker->pid = fork();
	if (worker->pid == 0) {
		worker->job->channel = theirs;
		worker_main(worker->pool, worker->job, self, ends);
	}
	return worker->pid;
}

static void start_job(struct pool *pool, struct job *job)
{
	struct worker *worker = xcalloc(1, sizeof(*worker));
	int ends[2] = { -1, -1 };

	*worker = (struct worker){ pool, job, .channel = { -1, collect, worker } };
	job->state = JOB_RUNNING;
	job->started = clock_now();
	pool->started++;
	pool->running++;
	if (fork_worker(worker, ends) < 0) {
		job->cause = errno;
		end_job(worker, JOB_UNSTARTED);
	}
	fd_close(&ends[0]);
	fd_close(&ends[1]);
}

static void start_jobs(struct pool *pool)
{
	const struct batch *batch = pool->batch;

	while (pool->running < batch->width && pool->started < batch->len && !pool->abandoned &&
	       !batch->interrupted && !batch->output_failure) {
		struct job *job =
			batch->next ? batch->next(batch->data) : &batch->items[pool->started];

		if (!job)
			return;
		start_job(pool, job);
		output_advance(pool);
	}
}

int batch_run(struct batch *batch)
{
	AUTO(pool_clear)
	struct pool pool = {
		.batch = batch,
		.signals = { -1, take_signal, &pool },
		.shares_terminal = batch->output == OUTPUT_SHARED && caller_has_terminal(),
		.spool = -1,
	};

	batch->items = xcalloc(batch->len, sizeof(*batch->items));
	FOR_EACH(job, batch)
		job->index = job - batch->items;
	if (loop_open(&pool.loop) < 0 || watch_signals(&pool) < 0)
		return -1;
	FOR_EACH(watch, &batch->watches) {
		watch->events = 0; /* an earlier batch may have had it */
		if (loop_watch(&pool.loop, watch, EPOLLIN) < 0)
			return -1;
	}
	output_start(&pool);
	for (start_jobs(&pool); pool.first; start_jobs(&pool)) {
		if (batch->before_wait)
			batch->before_wait(batch->data);
		if (loop_step(&pool.loop, true) < 0) {
			abandon(&pool);
			return -1;
		}
		output_advance(&pool);
	}
	output_erase_progress(&pool);
	/* The last write may have raised SIGPIPE. */
	take_signal(&pool, EPOLLIN);
	return 0;
}

void batch_clear(struct batch *batch)
{
	FOR_EACH(job, batch) {
		outcome_clear(&job->outcome);
		free(job->record);
		buf_clear(&job->output[0]);
		buf_clear(&job->output[1]);
	}
	free(TAKE(batch->items));
}
