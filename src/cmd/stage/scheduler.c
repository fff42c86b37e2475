#include "cmd/stage/scheduler.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/process.h"
#include "batch/caller-state.h"
#include "batch/output.h"
#include "cmd/stage/worker.h"

#define PROGRESS_PERIOD (250 * MILLISECOND)
/* The request to end at which belljar stops asking, and kills. */
#define LAST_REQUEST 3

struct scheduler;

/* Room for one running stage. */
struct job {
	struct scheduler *scheduler;
	struct stage *stage; /* NULL while the room is free */
	pid_t worker;
	struct loop_watch channel;
	uint64_t started;
};

struct scheduler {
	struct suite *suite;
	struct loop loop;
	struct output output;
	struct {
		struct job *items;
		size_t len;
	} jobs;
	struct loop_watch signals;
	struct loop_timer progress;
	bool shares_terminal; /* the worker stays in our group, so the keyboard reaches it */
	size_t first_waiting; /* no stage before this one waits */
	size_t ended, failed;
	unsigned int requests; /* to end */
};

/*
 * Signals
 */

static void signal_workers(struct scheduler *scheduler, int signal)
{
	/* One that has not yet made its own group is still reached by its pid. */
	FOR_EACH(job, &scheduler->jobs)
		if (job->stage && (scheduler->shares_terminal || kill(-job->worker, signal) < 0))
			kill(job->worker, signal);
}

static void take_signal(void *data, uint32_t events)
{
	struct scheduler *scheduler = data;
	struct suite *suite = scheduler->suite;
	struct signalfd_siginfo info;

	(void)events;
	if (read(scheduler->signals.fd, &info, sizeof(info)) != sizeof(info))
		return;

	int signal = (int)info.ssi_signo;
	bool from_keyboard = info.ssi_code == SI_KERNEL && signal != SIGHUP;

	if (signal == SIGUSR1 || signal == SIGUSR2) {
		signal_workers(scheduler, signal);
		return;
	}
	if (signal == SIGTSTP) {
		console_progress(&scheduler->output.console, NULL);
		signal_workers(scheduler, SIGTSTP);
		process_suffer(SIGTSTP);
		signal_workers(scheduler, SIGCONT);
		return;
	}
	if (!suite->interrupted) {
		suite->interrupted = signal;
		suite->from_keyboard = from_keyboard;
	} else if (signal == SIGPIPE) {
		return;
	}
	if (from_keyboard && scheduler->shares_terminal)
		return;
	if (++scheduler->requests >= LAST_REQUEST)
		signal = SIGKILL;
	signal_workers(scheduler, signal == SIGPIPE ? SIGTERM : signal);
}

static int watch_signals(struct scheduler *scheduler)
{
	sigset_t set;

	caller_ending_signals(&set);
	sigaddset(&set, SIGPIPE);
	sigaddset(&set, SIGUSR1);
	sigaddset(&set, SIGUSR2);
	if (!scheduler->shares_terminal)
		sigaddset(&set, SIGTSTP);
	sigprocmask(SIG_BLOCK, &set, NULL);
	signal(SIGCHLD, SIG_DFL);

	scheduler->signals.fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	if (scheduler->signals.fd < 0)
		return -1;
	return loop_watch(&scheduler->loop, &scheduler->signals, EPOLLIN);
}

/*
 * Jobs
 */

/* Closes and frees without a word to epoll, whose set a forked process shares with its parent. */
static void scheduler_clear(struct scheduler *scheduler)
{
	FOR_EACH(job, &scheduler->jobs)
		fd_close(&job->channel.fd);
	free(scheduler->jobs.items);
	fd_close(&scheduler->signals.fd);
	output_clear(&scheduler->output);
	loop_close(&scheduler->loop);
}

static void end_job(struct job *job)
{
	struct scheduler *scheduler = job->scheduler;
	struct stage *stage = TAKE(job->stage);

	loop_watch(&scheduler->loop, &job->channel, 0);
	fd_close(&job->channel.fd);
	stage->state = STAGE_ENDED;
	scheduler->ended++;
	scheduler->failed += !stage_passed(stage);
}

static void end_without_result(struct job *job, struct outcome *outcome)
{
	outcome->wall_time = clock_now() - job->started;
	worker_stand_in(job->scheduler->suite, job->stage, outcome);
	end_job(job);
}

/* A worker writes to its channel, or closes it, only when nothing else is left to do. */
static void collect(void *data, uint32_t events)
{
	struct job *job = data;
	struct scheduler *scheduler = job->scheduler;
	AUTO_OUTCOME struct outcome outcome = { .interrupted = scheduler->suite->interrupted };
	int received = worker_receive(job->channel.fd, job->stage);

	(void)events;
	outcome.status = process_wait(job->worker);
	if (received == 0) {
		end_job(job);
		return;
	}
	outcome.ended = scheduler->requests >= LAST_REQUEST;
	if (!outcome.ended)
		error_set(&outcome.error, 0, "its supervisor ended early, with status %d",
			  process_exit_code(outcome.status));
	end_without_result(job, &outcome);
}

static int redirect(const int ends[2])
{
	AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (nothing < 0 || dup2(nothing, STDIN_FILENO) < 0 || dup2(ends[0], STDOUT_FILENO) < 0)
		return -1;
	return dup2(ends[ends[1] >= 0], STDERR_FILENO);
}

static _Noreturn void become_worker(struct job *job, pid_t parent, int channel, int ends[2])
{
	struct scheduler *scheduler = job->scheduler;
	const struct stage *stage = job->stage;

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent ||
	    (!scheduler->shares_terminal && setsid() < 0) || (ends[0] >= 0 && redirect(ends) < 0))
		_exit(EXIT_BELLJAR);
	fd_close(&ends[0]);
	fd_close(&ends[1]);
	scheduler_clear(scheduler);
	worker_main(scheduler->suite, stage, channel);
}

static int fork_worker(struct job *job, int ends[2])
{
	struct scheduler *scheduler = job->scheduler;
	pid_t self = getpid();
	int pair[2];

	if (output_enter(&scheduler->output, job->stage, scheduler->suite->jobs > 1 ? ends : NULL) <
		    0 ||
	    channel_open(pair) < 0)
		return -1;

	AUTO_CLOSE int theirs = pair[1];

	job->channel.fd = pair[0];
	if (loop_watch(&scheduler->loop, &job->channel, EPOLLIN) < 0)
		return -1;
	job->worker = fork();
	if (job->worker == 0)
		become_worker(job, self, theirs, ends);
	return job->worker;
}

static void start_job(struct job *job, struct stage *stage)
{
	AUTO_OUTCOME struct outcome outcome = { 0 };
	int ends[2] = { -1, -1 };

	job->stage = stage;
	job->started = clock_now();
	stage->state = STAGE_RUNNING;
	if (fork_worker(job, ends) < 0) {
		error_set(&outcome.error, errno, "cannot start it (try fewer --jobs)");
		end_without_result(job, &outcome);
	}
	fd_close(&ends[0]);
	fd_close(&ends[1]);
}

/*
 * The order
 */

static struct stage *next_stage(struct scheduler *scheduler)
{
	struct suite *suite = scheduler->suite;

	if (suite->interrupted || scheduler->output.failure ||
	    (scheduler->failed && !suite->keep_going))
		return NULL;
	for (size_t i = scheduler->first_waiting; i < suite->stages.len; i++) {
		struct stage *stage = &suite->stages.items[i];

		if (stage->state != STAGE_WAITING)
			scheduler->first_waiting += i == scheduler->first_waiting;
		else if (!suite_unmet_need(suite, stage))
			return stage;
	}
	return NULL;
}

static void start_jobs(struct scheduler *scheduler)
{
	FOR_EACH(job, &scheduler->jobs) {
		while (!job->stage) {
			struct stage *stage = next_stage(scheduler);

			if (!stage)
				return;
			start_job(job, stage);
			output_advance(&scheduler->output);
		}
	}
}

static void show_progress(void *data)
{
	struct scheduler *scheduler = data;
	AUTO_BUF struct buf text = { 0 };
	const char *separator = scheduler->suite->interrupted ? "; stopping" : "; running";

	buf_printf(&text, "%zu of %zu done", scheduler->ended, scheduler->output.console.chosen);
	if (scheduler->failed)
		buf_printf(&text, ", %zu failed", scheduler->failed);
	FOR_EACH(job, &scheduler->jobs) {
		if (!job->stage)
			continue;
		buf_printf(&text, "%s %s %" PRIu64 "s", separator, job->stage->section->name,
			   (clock_now() - job->started) / SECOND);
		separator = ",";
	}
	console_progress(&scheduler->output.console, text.data);
	loop_timer_start(&scheduler->loop, &scheduler->progress, PROGRESS_PERIOD);
}

static int run_all(struct scheduler *scheduler)
{
	if (loop_open(&scheduler->loop) < 0 || watch_signals(scheduler) < 0)
		return -1;
	if (scheduler->output.console.has_progress)
		loop_timer_start(&scheduler->loop, &scheduler->progress, PROGRESS_PERIOD);
	for (start_jobs(scheduler); scheduler->output.first; start_jobs(scheduler)) {
		if (loop_step(&scheduler->loop, true) < 0)
			return -1;
		output_advance(&scheduler->output);
	}
	/* The last write may have raised SIGPIPE. */
	take_signal(scheduler, EPOLLIN);
	return 0;
}

void suite_run(struct suite *suite)
{
	uint64_t started = clock_now();
	AUTO(scheduler_clear)
	struct scheduler scheduler = {
		.suite = suite,
		.signals = { -1, take_signal, &scheduler },
		.progress = { show_progress, &scheduler },
		.shares_terminal = suite->jobs == 1 && caller_has_terminal(),
	};

	output_init(&scheduler.output, suite, &scheduler.loop, &scheduler.signals);
	scheduler.jobs.len = MIN(suite->jobs, scheduler.output.console.chosen);
	scheduler.jobs.items = xcalloc(scheduler.jobs.len, sizeof(struct job));
	FOR_EACH(job, &scheduler.jobs)
		*job = (struct job){ &scheduler, .channel = { -1, collect, job } };

	if (run_all(&scheduler) < 0)
		error_set(&suite->error, errno, "cannot wait for the stages");
	else if (scheduler.output.failure && !suite->interrupted)
		error_set(&suite->error, scheduler.output.failure,
			  "cannot pass on the stages' output");
	suite->wall_time = clock_now() - started;
}
