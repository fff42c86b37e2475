/* belljar why: finds by trials what a failing command needs from the host. */
#include "cmd/why/why.h"

#include <signal.h>

#include "base/clock.h"
#include "base/process.h"
#include "base/say.h"
#include "base/text.h"
#include "cmd/run.h"
#include "cmd/subcommand.h"

#define TRIALS_DEFAULT 200
/* The runs of the normal jar, and one of the open one. */
#define TRIALS_MIN 4
#define TRIALS_MAX 10000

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
	struct search_hooks hooks = { trials_run, split, hollow, weaken, &why, 1, TRIALS_DEFAULT };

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
	if (why.interrupted == SIGINT)
		process_suffer(SIGINT);
	if (why.interrupted)
		return 128 + why.interrupted;
	return why.result.end == SEARCH_FOUND || why.result.end == SEARCH_PASSES ? 0 : 1;
}
