/* belljar why: finds by experiment what a failing command needs from the host. */
#include <signal.h>

#include "base/process.h"
#include "base/say.h"
#include "base/text.h"
#include "cmd/foreground.h"
#include "cmd/subcommand.h"
#include "cmd/why/answer.h"
#include "cmd/why/hidden.h"

#define TRIALS_DEFAULT 200
/* The runs of the normal jar, and one of the open one. */
#define TRIALS_MIN 4
#define TRIALS_MAX 10000

/* What the search's oracle works with. */
struct inquiry {
	struct suspects suspects;
	struct pool pool;
	struct error error;
};

static int run_trials(void *data, const struct ids *sets, size_t count, bool *passed)
{
	struct inquiry *inquiry = data;

	return pool_run(&inquiry->pool, sets, count, passed, &inquiry->error);
}

static void split(void *data, size_t id, struct ids *parts)
{
	hidden_split(&((struct inquiry *)data)->suspects, id, parts);
}

static size_t hollow(void *data, size_t id)
{
	struct suspects *suspects = &((struct inquiry *)data)->suspects;

	return suspects_add(suspects, SUSPECT_FOLDER, suspects->items[id].text);
}

static size_t weaken(void *data, size_t id)
{
	return suspects_weaken(&((struct inquiry *)data)->suspects, id);
}

static int check_request(const struct options *options, struct oracle *oracle, struct error *error)
{
	if (options->names.len > 1 || (!options->names.len && !options->command.len)) {
		error_set(error, 0, "`belljar why` takes one command, or one stage");
		return error_remedy(error,
				    "write `belljar why -- pytest -x`, or `belljar why NAME`");
	}
	if (options_read_jobs(options, &oracle->jobs, error) < 0)
		return -1;
	return options_read_count("--max-trials", options->max_trials, TRIALS_MIN, TRIALS_MAX,
				  &oracle->max_trials, error);
}

/* A lone word is more often a command than a stage. */
static void offer_command_form(const char *name, struct error *error)
{
	AUTO_FREE char *earlier = xasprintf("%s%s", error->remedy ?: "", error->remedy ? "\n" : "");
	AUTO_FREE char *word = text_shell_word(name);

	error_remedy(error, "%sif that is a command and no stage, write: belljar why -- %s",
		     earlier, word);
}

/* Plans the normal jar, as the trials will have it. */
static int make_plan(struct single *single, struct answer *answer)
{
	const struct options *options = single->options;
	struct error *error = &single->outcome.error;
	AUTO_STRV struct strv argv = { 0 };

	if (single_configure(single, answer->stage) < 0) {
		if (answer->stage)
			offer_command_form(answer->stage, error);
		return -1;
	}
	answer->doors_shut = trial_shut_doors(&single->settings);
	if (!answer->stage)
		strv_add_all(&argv, options->command.items);
	else if (config_command(&single->config, answer->stage, options->command.items, &argv,
				error) < 0 ||
		 config_enter(&single->config, error) < 0)
		return -1;
	return plan_make(
		&single->plan,
		&(struct invocation){ &single->settings, argv.items, single->config.folder },
		error);
}

/* Says the answer, and gives the exit status. */
static int conclude(const struct inquiry *inquiry, const struct answer *answer)
{
	enum search_end end = answer->result.end;

	if (!inquiry->error.what || answer->result.best.len)
		answer_say(answer);
	if (inquiry->error.what)
		return say_error(&inquiry->error);
	if (inquiry->pool.interrupted) {
		/* A shell leaves its loop or script only if the child died of the signal. */
		if (inquiry->pool.interrupted == SIGINT)
			process_suffer(SIGINT);
		return 128 + inquiry->pool.interrupted;
	}
	return end == SEARCH_FOUND || end == SEARCH_PASSES ? 0 : 1;
}

static void inquiry_clear(struct inquiry *inquiry)
{
	suspects_clear(&inquiry->suspects);
	pool_close(&inquiry->pool);
	error_clear(&inquiry->error);
}

int cmd_why(const struct options *options)
{
	AUTO_SINGLE struct single single = SINGLE_INIT(options);
	AUTO(inquiry_clear) struct inquiry inquiry = { .pool = POOL_INIT };
	AUTO_ID_SETS struct id_sets starts = { 0 };
	struct oracle oracle = { run_trials, split, hollow, weaken, &inquiry, 1, TRIALS_DEFAULT };
	struct answer answer = { &inquiry.suspects, &inquiry.pool,
				 .stage = options->names.len ? options->names.items[0] : NULL };

	if (check_request(options, &oracle, &single.outcome.error) < 0 ||
	    make_plan(&single, &answer) < 0)
		return say_error(&single.outcome.error);

	const struct experiment experiment = { &single.settings, single.plan.argv.items,
					       single.config.folder, &inquiry.suspects };

	suspects_gather(&inquiry.suspects, &single.plan, &starts);
	if (pool_open(&inquiry.pool, &experiment, oracle.jobs, &inquiry.error) < 0)
		return say_error(&inquiry.error);
	answer_announce(&answer);
	answer.result = search_run(&oracle, starts.items, starts.len);

	int status = conclude(&inquiry, &answer);

	ids_clear(&answer.result.best);
	return status;
}
