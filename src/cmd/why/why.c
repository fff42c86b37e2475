/* belljar why: finds by trials what a failing command needs from the host. */
#include "cmd/why/why.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/process.h"
#include "base/say.h"
#include "base/text.h"
#include "cmd/run.h"
#include "cmd/subcommand.h"
#include "jar/jar.h"
#include "report/advice.h"

#define TRIALS_DEFAULT 200
/* The runs of the normal jar, and one of the open one. */
#define TRIALS_MIN 4
#define TRIALS_MAX 10000
/* The descriptors that a run needs beside those for its mounts. */
#define SPARE_FDS 64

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
		strv_add(suspect->in_place ? &borrowed->read_only : &borrowed->writable,
			 suspect->text);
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
				    normal->asked.dir, .throw_away = true };

	FOR_EACH(id, set)
		add_suspect(&suspects->items[*id], settings, &asked.borrowed);
	/* For `write .`: only a copy keeps hard links as the real tree does, and all may change. */
	if (top && top->kind == MOUNT_WRITE && streq(top->path, normal->workspace)) {
		settings->workspace_mode = WORKSPACE_COPY;
		settings->fail_on &= ~FAIL_ON_DIRTY;
	}
	return plan_make(plan, &asked, error);
}

/* Each descriptor of `keep-fd`, which the plan lists first, leads nowhere like standard output. */
static int mute(const struct plan *normal, struct error *error)
{
	for (size_t i = 0; i < normal->settings->keep_fd.len; i++)
		if (dup2(STDOUT_FILENO, normal->kept_fds.items[i]) < 0)
			return error_set(error, errno, "cannot send a trial's output to /dev/null");
	return 0;
}

static void run_trial(void *data, struct job *job)
{
	const struct why *why = data;
	const struct suspects *suspects = &why->suspects;
	/* A shallow copy will do: this process has the lists to itself, and never frees them. */
	struct settings settings = *suspects->plan->settings;
	struct error *error = &job->outcome.error;
	AUTO_PLAN struct plan plan = { 0 };
	struct rlimit files;

	if (mute(suspects->plan, error) < 0 ||
	    plan_trial(suspects, &why->sets[job->index], &settings, &plan, error) < 0) {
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
	struct why *why = data;
	struct outcome *outcome = &job->outcome;
	struct outcome *first = why->sets[job->index].len ? &why->open : &why->normal;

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
	why->passed[job->index] = outcome->verdict == VERDICT_PASSED;
	why->runs++;
	if (!first->wall_time) {
		*first = *outcome;
		*outcome = (struct outcome){ 0 };
	}
	return 0;
}

static void describe_progress(void *data, struct buf *line)
{
	const struct why *why = data;
	size_t len = 0;

	FOR_EACH(job, &why->batch)
		if (job->state != JOB_WAITING)
			len = why->sets[job->index].len;
	buf_printf(line,
		   "%zu run%s done in %" PRIu64 "s; trying %zu setting%s (Ctrl-C: the best so far)",
		   why->runs, text_plural(why->runs), (clock_now() - why->began) / SECOND, len,
		   text_plural(len));
}

/* No trial leaves a trace, or is left running. */
static int run_trials(void *data, const struct ids *sets, size_t count, bool *passed)
{
	struct why *why = data;

	why->sets = sets;
	why->passed = passed;
	why->batch = (struct batch){
		.len = count,
		.width = why->jobs,
		.output = OUTPUT_NONE,
		.disposable = true,
		.run = run_trial,
		.ended = end_trial,
		.progress = describe_progress,
		.data = why,
	};
	if (batch_run(&why->batch) < 0)
		error_set(&why->error, errno, "cannot wait for the trials");
	batch_clear(&why->batch);
	return why->error.what || why->batch.interrupted ? -1 : 0;
}

static void split(void *data, size_t id, struct ids *parts)
{
	hidden_split(&((struct why *)data)->suspects, id, parts);
}

static size_t hollow(void *data, size_t id)
{
	struct suspects *suspects = &((struct why *)data)->suspects;

	return suspects_add(suspects, SUSPECT_FOLDER, suspects->items[id].text);
}

static size_t weaken(void *data, size_t id)
{
	struct suspects *suspects = &((struct why *)data)->suspects;
	const struct suspect *suspect = &suspects->items[id];

	return suspect->kind == SUSPECT_WRITE ? suspects_add(suspects, SUSPECT_READ, suspect->text)
					      : id;
}

static int check_request(const struct options *options, struct search_hooks *hooks,
			 struct error *error)
{
	if (options->names.len > 1 || (!options->names.len && !options->command.len)) {
		error_set(error, 0, "`belljar why` takes one command, or one stage");
		return error_remedy(error,
				    "write `belljar why -- pytest -x`, or `belljar why NAME`");
	}
	if (options_read_jobs(options, &hooks->jobs, error) < 0)
		return -1;
	return options_read_count("--max-trials", options->max_trials, TRIALS_MIN, TRIALS_MAX,
				  &hooks->max_trials, error);
}

/* A lone word is more often a command than a stage. */
static int offer_command_form(const char *name, struct error *error)
{
	AUTO_FREE char *earlier = xasprintf("%s%s", error->remedy ?: "", error->remedy ? "\n" : "");
	AUTO_FREE char *word = text_shell_word(name);

	return error_remedy(error, "%sif that is a command and no stage, write: belljar why -- %s",
			    earlier, word);
}

/* Plans the normal jar, as the trials will have it. */
static int make_plan(struct run *run, struct why *why)
{
	struct settings *settings = &run->settings;

	if (run_configure(run, why->stage) < 0)
		return why->stage ? offer_command_form(why->stage, &run->outcome.error) : -1;
	why->doors_shut = settings->allow.len || settings->forward.len;
	values_clear(&settings->allow);
	values_clear(&settings->forward);
	values_clear(&settings->publish);
	return run_plan(run, run->options->command.items);
}

static void why_clear(struct why *why)
{
	suspects_clear(&why->suspects);
	outcome_clear(&why->normal);
	outcome_clear(&why->open);
	error_clear(&why->error);
	ids_clear(&why->result.best);
}

int cmd_why(const struct options *options)
{
	AUTO_RUN struct run run = RUN_INIT(options);
	AUTO(why_clear)
	struct why why = { .stage = options->names.len ? options->names.items[0] : NULL };
	AUTO_ID_SETS struct id_sets starts = { 0 };
	struct search_hooks hooks = { run_trials, split, hollow, weaken, &why, 1, TRIALS_DEFAULT };

	if (check_request(options, &hooks, &run.outcome.error) < 0 || make_plan(&run, &why) < 0)
		return say_error(&run.outcome.error);
	suspects_gather(&why.suspects, &run.plan, &starts);
	why.jobs = hooks.jobs;
	why.began = clock_now();
	answer_announce(&why);
	why.result = search_run(&hooks, starts.items, starts.len);

	if (!why.error.what || why.result.best.len)
		answer_say(&why);
	if (why.error.what)
		return say_error(&why.error);
	/* A shell leaves its loop or script only if the child died of the signal. */
	if (why.batch.interrupted == SIGINT)
		process_suffer(SIGINT);
	if (why.batch.interrupted)
		return 128 + why.batch.interrupted;
	return why.result.end == SEARCH_FOUND || why.result.end == SEARCH_PASSES ? 0 : 1;
}
