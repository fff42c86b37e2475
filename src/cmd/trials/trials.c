#include "cmd/trials/trials.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/process.h"
#include "base/say.h"
#include "base/text.h"
#include "cmd/run.h"
#include "cmd/trials/reader-process.h"
#include "cmd/unsealed.h"
#include "frameworks/kit.h"
#include "jar/jar.h"
#include "report/advice.h"
#include "trace/tracer.h"

/* The descriptors that a run needs beside those for its mounts. */
#define SPARE_FDS 64
#define ANSWER_MAX (1U << 30)
#define LOG_PERIOD_SECONDS 15

void trial_clear(struct trial *trial)
{
	strv_clear(&trial->env);
	strv_clear(&trial->borrowed.writable);
	strv_clear(&trial->borrowed.read_only);
	strv_clear(&trial->borrowed.folders);
	outcome_clear(&trial->outcome);
	test_results_clear(&trial->results);
	clues_clear(&trial->clues);
	*trial = (struct trial){ 0 };
}

/*
 * In a trial's own process. It has the lists of the settings to itself, and never frees them.
 */

static void shut_in(const struct plan *normal, struct settings *settings)
{
	const struct mount *top = mounts_holder(&normal->mounts, normal->workspace);

	settings->allow = settings->forward = settings->publish = (struct values){ 0 };
	/* A run that was stopped would not say which test it was in. */
	if (settings->attempts == ATTEMPTS_STOP)
		settings->attempts = ATTEMPTS_FAIL;
	/* For `write .`: only a copy keeps hard links as the real tree does, and all may change. */
	if (top && top->kind == MOUNT_WRITE && streq(top->path, normal->workspace)) {
		settings->workspace_mode = WORKSPACE_COPY;
		settings->fail_on &= ~FAIL_ON_DIRTY;
	}
}

/* Each descriptor of `keep-fd`, which the plan lists first, leads nowhere like standard input. */
static int mute(const struct plan *normal, struct error *error)
{
	AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	for (size_t i = 0; i < normal->settings->keep_fd.len; i++)
		if (dup2(null, normal->kept_fds.items[i]) < 0)
			return error_set(error, errno, "cannot send a trial's output to /dev/null");
	return 0;
}

static int plan_trial(const struct trials *trials, const struct trial *trial,
		      const struct strv *command, struct settings *settings, struct plan *plan,
		      struct error *error)
{
	const struct plan *normal = trials->plan;
	AUTO_FREE char *fd = xasprintf("%d", trial->clues_fd);
	AUTO_STRV struct strv traced = { 0 };
	struct invocation asked = {
		settings,
		normal->argv.items,
		normal->asked.project,
		normal->asked.dir,
		.throw_away = !trials->are_real,
		.borrowed = trial->borrowed,
		.products = trial->products,
		.times_attempts = trial->times_attempts,
		.instead = trials->kit ? command->items : NULL,
	};

	if (!trials->are_real)
		shut_in(normal, settings);
	FOR_EACH(variable, &trial->env)
		values_add(&settings->env, *variable, NULL, NULL);
	if (trial->copies)
		settings->workspace_mode = WORKSPACE_COPY;
	if (trials->kit)
		values_add(&settings->read, trials->kit, NULL, NULL);
	if (trial->traced && fcntl(trial->clues_fd, F_SETFD, 0) == 0) {
		values_add(&settings->keep_fd, fd, NULL, NULL);
		tracer_add_words(&traced, trial->clues_fd, trial->undone);
		strv_add_all(&traced, command->items);
		asked.instead = traced.items;
		asked.instead_program = TRACER_PROGRAM;
	}
	return plan_make(plan, &asked, error);
}

static void run_inside(const struct trials *trials, const struct trial *trial,
		       const struct strv *command, struct outcome *outcome)
{
	struct settings settings = *trials->plan->settings;
	AUTO_PLAN struct plan plan = { 0 };
	struct rlimit files;

	if (plan_trial(trials, trial, command, &settings, &plan, &outcome->error) < 0)
		return;
	/* Only where it must be, as the command inherits the limit. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0 &&
	    files.rlim_cur < 2 * plan.mounts.len + SPARE_FDS) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	jar_run(&plan, outcome);
	advice_add(&plan, outcome);
}

static void run_outside(const struct plan *plan, const struct strv *command,
			struct outcome *outcome)
{
	uint64_t began = clock_now(), limit = plan->settings->timeout;
	int code = enter_folder(plan->cwd, &outcome->error)
			   ?: unsealed_run(command->items, plan->settings, &outcome->running,
					   &outcome->error);

	outcome->wall_time = clock_now() - began;
	outcome->timed_out = limit && outcome->wall_time >= limit;
	outcome->ended = code >= 0;
	outcome->status = code << 8;
	outcome_judge(outcome, plan->settings);
}

static void run_trial(void *data, struct job *job)
{
	const struct trials *trials = data;
	const struct trial *trial = &trials->running[job->index];
	const struct plan *plan = trials->plan;
	struct error *error = &job->outcome.error;
	AUTO_STRV struct strv command = { 0 };
	struct reader_process reader;

	if (!trials->are_real && mute(plan, error) < 0)
		return;
	if (reader_process_start(&reader, &trials->calls, plan, trial->results_fd) < 0) {
		error_set(error, errno, "cannot start a process to read a trial's output");
		return;
	}
	if (trials->kit)
		test_command_rewrite(plan->argv.items, plan->cwd, trials->kit, trial->selection,
				     &command);
	else
		strv_add_all(&command, plan->argv.items);
	if (trial->outside)
		run_outside(plan, &command, &job->outcome);
	else
		run_inside(trials, trial, &command, &job->outcome);
	if (reader_process_finish(&reader) < 0 && !error->what) {
		error_set(error, 0, "lost the process that reads a trial's output");
		error_remedy(error, "it was killed from outside, or for want of memory; run again");
	}
}

/*
 * In the caller's
 */

static int read_answer(int fd, struct buf *bytes)
{
	return lseek(fd, 0, SEEK_SET) < 0 ? -1 : fd_read_all(fd, ANSWER_MAX, bytes);
}

static int take_results(struct trial *trial, struct error *error)
{
	AUTO_BUF struct buf results = { 0 }, clues = { 0 };

	/* A tracer that was killed leaves none. */
	if (trial->traced && read_answer(trial->clues_fd, &clues) == 0)
		clues_unpack(&trial->clues, clues.data, clues.len);
	if (read_answer(trial->results_fd, &results) == 0 &&
	    test_results_unpack(&trial->results, results.data, results.len) == 0 &&
	    !trial->results.overflowed)
		return 0;
	error_set(error, 0, "the command reports more than %d tests, or names that are too long",
		  TEST_RESULTS_MAX);
	return error_remedy(error, "give it a part of the suite");
}

/* A trial that never ran its course says nothing about the command. */
static int end_trial(void *data, struct job *job)
{
	struct trials *trials = data;
	struct trial *trial = &trials->running[job->index];
	struct outcome *outcome = &job->outcome;

	if (job->state == JOB_UNSTARTED)
		return error_set(&trials->error, job->cause, "cannot start a trial%s",
				 trials->jobs > 1 ? " (try fewer --jobs)" : "");
	if (outcome->error.what) {
		trials->error = outcome->error;
		outcome->error = (struct error){ 0 };
		return -1;
	}
	if (job->state != JOB_ANSWERED || outcome->verdict == VERDICT_INTERRUPTED) {
		error_set(&trials->error, 0,
			  "a trial was ended from outside, or for want of memory");
		return error_remedy(&trials->error, "run again%s",
				    trials->jobs > 1 ? ", perhaps with fewer --jobs" : "");
	}
	trials->runs++;
	trial->outcome = *outcome;
	*outcome = (struct outcome){ 0 };
	return take_results(trial, &trials->error);
}

static void describe_progress(void *data, struct buf *line)
{
	const struct trials *trials = data;

	buf_printf(line, "%zu run%s done in %" PRIu64 "s; ", trials->runs,
		   text_plural(trials->runs), (clock_now() - trials->began) / SECOND);
	trials->describe(trials->data, line);
}

/* A log has no line that can be written over. */
static void log_progress(void *data, uint32_t events)
{
	struct trials *trials = data;
	AUTO_BUF struct buf line = { 0 };

	(void)events;
	if (read(trials->clock.fd, &(uint64_t){ 0 }, sizeof(uint64_t)) < 0)
		return;
	describe_progress(trials, &line);
	say("%s", line.data);
}

static int open_answers(struct trial *items, size_t count)
{
	bool failed = false;

	for (struct trial *trial = items; trial < items + count; trial++) {
		trial->results_fd = memfd_create("results", MFD_CLOEXEC);
		trial->clues_fd = trial->traced ? memfd_create("clues", MFD_CLOEXEC) : -1;
		failed = failed || trial->results_fd < 0 || (trial->traced && trial->clues_fd < 0);
	}
	return failed ? -1 : 0;
}

int trials_run(struct trials *trials, struct trial *items, size_t count)
{
	struct batch batch = {
		.len = count,
		.width = trials->jobs,
		.output = OUTPUT_NONE,
		.disposable = !trials->are_real,
		.watches = { &trials->clock, trials->clock.fd >= 0 },
		.run = run_trial,
		.ended = end_trial,
		.progress = trials->describe ? describe_progress : NULL,
		.data = trials,
	};

	trials->running = items;
	if (open_answers(items, count) < 0 || batch_run(&batch) < 0)
		error_set(&trials->error, errno, "cannot wait for the trials");
	for (struct trial *trial = items; trial < items + count; trial++) {
		fd_close(&trial->results_fd);
		fd_close(&trial->clues_fd);
	}
	if (batch.items)
		batch_clear(&batch);
	trials->interrupted = batch.interrupted;
	if (trials->interrupted)
		error_clear(&trials->error);
	return trials->error.what || trials->interrupted ? -1 : 0;
}

int trials_open(struct trials *trials)
{
	const struct timespec period = { LOG_PERIOD_SECONDS };
	const struct plan *plan = trials->plan;

	trials->began = clock_now();
	trials->clock = (struct loop_watch){ -1, log_progress, trials };
	if (trials->describe && !batch_can_show_progress()) {
		trials->clock.fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
		timerfd_settime(trials->clock.fd, 0, &(struct itimerspec){ period, period }, NULL);
	}
	trials->calls = test_command_find(plan->argv.items, plan->cwd);
	return trials->calls.len && !(trials->kit = kit_make(&trials->error)) ? -1 : 0;
}

void trials_close(struct trials *trials)
{
	if (trials->began)
		fd_close(&trials->clock.fd);
	kit_remove(&trials->kit);
	free(TAKE(trials->calls.items));
	error_clear(&trials->error);
}

bool trials_drop_kit(struct trials *trials, const struct trial *trial)
{
	if (!trials->kit || trial->results.len || !trial->outcome.status ||
	    trial->outcome.timed_out)
		return false;
	kit_remove(&trials->kit);
	return true;
}

void trials_spell(const struct trials *trials, const struct selection *selection, struct strv *argv)
{
	test_command_rewrite(trials->plan->argv.items, trials->plan->cwd, NULL, selection, argv);
}

int trials_end_by_signal(struct trials *trials)
{
	trials_close(trials);
	/* A shell leaves its loop or script only if the child died of the signal. */
	if (trials->interrupted == SIGINT)
		process_suffer(SIGINT);
	return 128 + trials->interrupted;
}
