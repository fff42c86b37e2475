/* belljar stage: runs the stages of belljar.ini, or lists them. */
#include "cmd/stage/stage.h"

#include <signal.h>

#include "base/process.h"
#include "base/say.h"
#include "base/text.h"
#include "cmd/blame/blame.h"
#include "cmd/rerun.h"
#include "cmd/stale.h"
#include "cmd/subcommand.h"

/* Part `index`, from 1, of `count`. */
struct shard {
	size_t index, count;
};

static int read_shard(const char *text, struct shard *shard, struct error *error)
{
	AUTO_STRV struct strv parts = { 0 };
	uint64_t index, count;

	strv_split(&parts, text ?: "1/1", '/');
	if (parts.len != 2 || !text_to_number(parts.items[1], UINT32_MAX, &count) ||
	    !text_to_number(parts.items[0], count, &index) || !index) {
		error_set(error, 0, "--shard %.60s: not I/N with I from 1 to N", text);
		return error_remedy(error, "write it like --shard 1/4");
	}
	*shard = (struct shard){ index, count };
	return 0;
}

static int mark_named(struct suite *suite, const struct config *config, const struct strv *names)
{
	const struct sections *sections = &config->stages;
	struct error *error = &suite->error;

	if (!sections->len) {
		error_set(error, 0, "%s has no stage", config->path);
		return error_remedy(error, "add a section [stage NAME] with a `run` line");
	}
	FOR_EACH(section, sections)
		*LIST_ADD(&suite->stages) = (struct stage){ section, .named = !names->len };
	FOR_EACH(name, names) {
		const struct section *section = config_stage(config, *name, error);

		if (!section)
			return -1;
		suite->stages.items[section - sections->items].named = true;
	}
	return 0;
}

/*
 * Flags the shard's stages in @chosen. A stage that a named one needs runs wherever that one does,
 * so it is dealt only to a shard that has no other.
 */
static void deal(const struct suite *suite, const struct config *config, struct shard shard,
		 bool *chosen)
{
	const struct stage *stages = suite->stages.items;
	AUTO_FREE bool *needed = xcalloc(suite->stages.len, sizeof(bool));
	size_t dealt = 0;

	for (size_t i = 0; i < suite->stages.len; i++)
		FOR_EACH(index, &stages[i].section->earlier)
			needed[*index] |= stages[i].named;
	config_add_needs(config, needed);

	for (size_t i = 0; i < suite->stages.len; i++)
		if (stages[i].named && !needed[i])
			chosen[i] = dealt++ % shard.count + 1 == shard.index;
	for (size_t i = 0; i < suite->stages.len; i++)
		if (stages[i].named && needed[i])
			chosen[i] = ++dealt == shard.index;
}

/* The stages of this shard wait then, along with what they need. */
static void choose(struct suite *suite, const struct config *config, struct shard shard)
{
	AUTO_FREE bool *chosen = xcalloc(suite->stages.len, sizeof(bool));

	deal(suite, config, shard, chosen);
	config_add_needs(config, chosen);
	for (size_t i = 0; i < suite->stages.len; i++)
		if (chosen[i])
			suite->stages.items[i].state = STAGE_WAITING;
}

static int read_jobs(const struct options *options, size_t *jobs, struct error *error)
{
	if (options_read_jobs(options, jobs, error) < 0)
		return -1;
	if (*jobs == 1 || !options->shell_on_failure)
		return 0;
	error_set(error, 0, "--shell-on-failure needs the terminal for one stage at a time");
	return error_remedy(error, "leave out --jobs");
}

static int check_request(const struct options *options, struct error *error)
{
	if (options->all && options->names.len) {
		error_set(error, 0, "--all and the names of stages contradict each other");
		return error_remedy(error, "give one or the other");
	}
	if (!options->all && !options->list && !options->names.len) {
		error_set(error, 0, "no stage to run");
		return error_remedy(error, "name one, or pass --all; --list shows them");
	}
	if (options->json && !options->list) {
		error_set(error, 0, "--json goes with --list");
		return error_remedy(error, "for the results as JSON, pass --record FILE");
	}
	if (options->list &&
	    (options->record || options->junit || options->watch || options->command.len)) {
		error_set(error, 0,
			  "--list runs nothing, so it takes no result file, argument or --watch");
		return error_remedy(error, "leave out --list to run the stages");
	}
	return 0;
}

static int make_suite(struct suite *suite, struct run *run, size_t *jobs)
{
	const struct options *options = run->options;
	struct config *config = &run->config;
	struct error *error = &suite->error;
	struct shard shard;

	*jobs = 1;
	suite->quiet = options->quiet;
	if (read_jobs(options, jobs, error) < 0 || read_shard(options->shard, &shard, error) < 0 ||
	    config_load(config, options->config, options->no_config, error) < 0 ||
	    config_require(config, error) < 0 || check_request(options, error) < 0 ||
	    blame_check(options, error) < 0 || mark_named(suite, config, &options->names) < 0)
		return -1;
	choose(suite, config, shard);

	/* A fault in a command should not come to light after an hour of earlier stages. */
	FOR_EACH(stage, &suite->stages) {
		AUTO_STRV struct strv argv = { 0 };

		if (stage->state == STAGE_WAITING &&
		    config_command(config, stage->section->name,
				   stage->named ? options->command.items : NULL, &argv, error) < 0)
			return -1;
	}
	return 0;
}

static int list_stages(const struct options *options)
{
	AUTO_RUN struct run run = RUN_INIT(options);
	AUTO_SUITE struct suite suite = { 0 };
	AUTO_JSON struct json json = { 0 };
	AUTO_BUF struct buf lines = { 0 };
	size_t jobs;

	if (make_suite(&suite, &run, &jobs) < 0)
		return say_error(&suite.error);
	json_begin_array(&json, NULL);
	FOR_EACH(stage, &suite.stages) {
		if (stage->state != STAGE_WAITING)
			continue;
		json_string(&json, NULL, stage->section->name);
		buf_printf(&lines, "%s\n", stage->section->name);
	}
	json_end_array(&json);
	buf_add_char(&json.out, '\n');
	return output_print(options->json ? &json.out : &lines);
}

/* Says the failure, and makes it the suite's unless that has one. */
static void note_failure(struct suite *suite, struct error *error)
{
	say_error(error);
	if (!suite->error.what)
		error_set(&suite->error, error->code, "%s", error->what);
}

/* The record comes last, so that its exit status is the true one. */
static void write_results(struct suite *suite, struct result_file *junit,
			  struct result_file *record)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_BUF struct buf xml = { 0 };
	AUTO_JSON struct json json = { 0 };

	if (junit->path) {
		junit_render(suite, &xml);
		if (result_file_write(junit, &xml, &error) < 0)
			note_failure(suite, &error);
	}
	if (record->path) {
		suite_record(suite, &json);
		if (result_file_write(record, &json.out, &error) < 0)
			note_failure(suite, &error);
	}
}

static void run_chosen(struct suite *suite, struct run *run, size_t jobs)
{
	AUTO_ERROR struct error lesser = { 0 };

	/* CI fixes the number of shards, and a branch may have fewer stages. */
	suite->spare_shard = run->options->shard && !suite_count(suite).chosen;
	if (suite->spare_shard) {
		if (!suite->quiet)
			say("shard %s has nothing to run: the earlier shards have all the stages",
			    run->options->shard);
		return;
	}
	run->stale = stale_start(run->options, &run->config, false);
	stages_run(suite, run, jobs);
	stale_silence(run->stale);
	if (run_is_outdated(run->options, suite->interrupted))
		return;
	summary_say(suite);
	/* Nobody asked for the step summary, so its loss changes no verdict. */
	if (summary_to_github(suite, &lesser) < 0)
		say_error(&lesser);
}

/* Runs the stages, unless @suite has failed already, and in any case writes the result files. */
static int run_stages(const struct options *options, struct suite *suite)
{
	AUTO_RUN struct run run = RUN_INIT(options);
	AUTO_RESULT_FILE struct result_file junit = RESULT_FILE_INIT;
	AUTO_ERROR struct error lesser = { 0 };
	struct error *error = &suite->error;
	size_t jobs;

	result_file_open(&run.record, "--record", options->record, error->what ? &lesser : error);
	result_file_open(&junit, "--junit", options->junit, error->what ? &lesser : error);
	if (!error->what && make_suite(suite, &run, &jobs) == 0)
		run_chosen(suite, &run, jobs);
	if (error->what)
		say_error(error);
	write_results(suite, &junit, &run.record);
	return suite_exit_code(suite);
}

int cmd_stage_refuse(const struct options *options, struct error *error)
{
	AUTO_SUITE struct suite suite = { .error = *error };

	*error = (struct error){ 0 };
	return run_stages(options, &suite);
}

static int stage_once(const struct options *options)
{
	AUTO_SUITE struct suite suite = { 0 };
	int status = options->list ? list_stages(options) : run_stages(options, &suite);

	/* A shell goes on with its loop after Ctrl-C unless its child died of it. */
	if (suite.from_keyboard && status == 128 + SIGINT)
		process_suffer(SIGINT);
	return status;
}

/* A mistake in the request would come back with every edit. */
static int check_once(const struct options *options, struct suite *suite)
{
	AUTO_RUN struct run run = RUN_INIT(options);
	size_t jobs;

	return make_suite(suite, &run, &jobs);
}

int cmd_stage(const struct options *options)
{
	AUTO_SUITE struct suite suite = { 0 };

	if (!options->watch)
		return stage_once(options);
	if (check_once(options, &suite) == 0)
		rerun_on_edits(options, stage_once, &suite.error);
	return cmd_stage_refuse(options, &suite.error);
}
