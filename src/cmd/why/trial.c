#include "cmd/why/why.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "batch/batch.h"
#include "config/glob.h"
#include "jar/jar.h"
#include "report/advice.h"

/* The descriptors that a run needs beside those for its mounts. */
#define SPARE_FDS 64

/* One batch of trials, with a job for each set. */
struct trials {
	struct why *why;
	const struct ids *sets;
	bool *passed;
	struct batch batch;
};

static void add_suspect(const struct suspect *suspect, struct settings *settings,
			struct borrowed *borrowed)
{
	switch (suspect->kind) {
	case SUSPECT_VARIABLE:
		values_add(&settings->env, suspect->text, NULL, NULL);
		break;
	case SUSPECT_COPY:
		settings->workspace_mode = WORKSPACE_COPY;
		break;
	case SUSPECT_FOLDER:
		strv_add(&borrowed->folders, suspect->text);
		break;
	case SUSPECT_WRITE:
		strv_add(&borrowed->writable, suspect->text);
		break;
	case SUSPECT_READ:
		strv_add(&borrowed->read_only, suspect->text);
		break;
	}
}

static int plan_trial(const struct suspects *suspects, const struct ids *set,
		      struct settings *settings, struct plan *plan, struct error *error)
{
	const struct plan *normal = suspects->plan;
	const struct mount *top = mounts_holder(&normal->mounts, normal->workspace);
	struct invocation asked = { settings, normal->argv.items, normal->asked.project,
				    .throw_away = true };

	FOR_EACH(id, set)
		add_suspect(&suspects->items[*id], settings, &asked.borrowed);
	/* For `write .`: only a copy keeps hard links as the real tree does, and all may change. */
	if (top && top->kind == MOUNT_WRITE && streq(top->path, normal->workspace))
		settings->workspace_mode = WORKSPACE_COPY;
	else
		asked.list_changes = settings->fail_on & FAIL_ON_DIRTY;
	settings->fail_on &= ~FAIL_ON_DIRTY; /* trial_verdict() reads the list */
	return plan_make(plan, &asked, error);
}

enum verdict trial_verdict(const struct why *why, const struct outcome *outcome)
{
	bool otherwise_passed =
		outcome->verdict == VERDICT_PASSED || outcome->verdict == VERDICT_LEAK;
	uint64_t dirt = outcome->changes.dirt;

	FOR_EACH(change, &outcome->changes)
		dirt -= change->kind != CHANGE_DELETED &&
			globs_match(&why->suspects.plan->keep, change->path);
	return otherwise_passed && dirt ? VERDICT_DIRTY : outcome->verdict;
}

/* Each descriptor of `keep-fd` leads nowhere, as the standard streams do. */
static int mute(const struct values *kept, struct error *error)
{
	FOR_EACH(value, kept) {
		uint64_t fd = 0;

		text_to_number(value->text, INT32_MAX, &fd);
		if (dup2(STDOUT_FILENO, (int)fd) < 0)
			return error_set(error, errno, "cannot send a trial's output to /dev/null");
	}
	return 0;
}

static void run_trial(void *data, struct job *job)
{
	const struct trials *trials = data;
	const struct suspects *suspects = &trials->why->suspects;
	/* A shallow copy will do: this process has the lists to itself, and never frees them. */
	struct settings settings = *suspects->plan->settings;
	struct error *error = &job->outcome.error;
	AUTO_PLAN struct plan plan = { 0 };
	struct rlimit files;

	if (mute(&settings.keep_fd, error) < 0 ||
	    plan_trial(suspects, &trials->sets[job->index], &settings, &plan, error) < 0) {
		outcome_judge(&job->outcome, &settings);
		return;
	}
	/* Only where it must be, as the command inherits the limit. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0 &&
	    files.rlim_cur < 2 * plan.mounts.len + SPARE_FDS) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	jar_run(&plan, &job->outcome);
	advice_add(&plan, &job->outcome);
}

/* A trial that never ran its course says nothing about the command. */
static int end_trial(void *data, struct job *job)
{
	const struct trials *trials = data;
	struct why *why = trials->why;
	struct outcome *outcome = &job->outcome;
	bool is_normal = !trials->sets[job->index].len;
	bool *has = is_normal ? &why->has_normal : &why->has_open;

	if (job->state == JOB_UNSTARTED)
		return error_set(&why->error, job->cause,
				 "cannot start a trial (try fewer --jobs)");
	if (outcome->error.what) {
		why->error = outcome->error;
		outcome->error = (struct error){ 0 };
		return -1;
	}
	if (job->state != JOB_ANSWERED || outcome->verdict == VERDICT_INTERRUPTED) {
		error_set(&why->error, 0, "a trial was ended from outside, or for want of memory");
		return error_remedy(&why->error, "run again, perhaps with fewer --jobs");
	}
	trials->passed[job->index] = trial_verdict(why, outcome) == VERDICT_PASSED;
	why->runs++;
	if (!*has) {
		*has = true;
		*(is_normal ? &why->normal : &why->open) = *outcome;
		*outcome = (struct outcome){ 0 };
	}
	return 0;
}

static void describe_progress(void *data, struct buf *line)
{
	const struct trials *trials = data;
	const struct why *why = trials->why;
	size_t len = 0;

	FOR_EACH(job, &trials->batch)
		if (job->state != JOB_WAITING)
			len = trials->sets[job->index].len;
	buf_printf(line,
		   "%zu run%s done in %" PRIu64 "s; trying %zu setting%s (Ctrl-C: the best so far)",
		   why->runs, text_plural(why->runs), (clock_now() - why->began) / SECOND, len,
		   text_plural(len));
}

int trials_run(void *data, const struct ids *sets, size_t count, bool *passed)
{
	struct why *why = data;
	struct trials trials = { why, sets };

	trials.passed = passed;
	trials.batch = (struct batch){
		.len = count,
		.width = why->jobs,
		.output = OUTPUT_NONE,
		.disposable = true,
		.run = run_trial,
		.ended = end_trial,
		.progress = describe_progress,
		.data = &trials,
	};
	if (batch_run(&trials.batch) < 0)
		error_set(&why->error, errno, "cannot wait for the trials");
	why->interrupted = trials.batch.interrupted;
	batch_clear(&trials.batch);
	return why->error.what || why->interrupted ? -1 : 0;
}
