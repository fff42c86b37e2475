/* belljar stage: runs the stages of belljar.ini, or lists them. */
#include <signal.h>

#include "base/process.h"
#include "base/say.h"
#include "base/text.h"
#include "cmd/print.h"
#include "cmd/stage/choice.h"
#include "cmd/stage/scheduler.h"
#include "cmd/stage/stage.h"
#include "cmd/subcommand.h"
#include "report/junit.h"
#include "report/result-file.h"
#include "report/summary.h"

static int read_jobs(const struct options *options, struct suite *suite, struct error *error)
{
	size_t jobs = 1;

	if (options_read_jobs(options, &jobs, error) < 0)
		return -1;
	if (jobs > 1 && options->shell_on_failure) {
		error_set(error, 0,
			  "--shell-on-failure needs the terminal for one stage at a time");
		return error_remedy(error, "leave out --jobs");
	}
	suite->jobs = jobs;
	return 0;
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
	if (options->list && (options->record || options->junit || options->command.len)) {
		error_set(error, 0, "--list runs nothing, so it takes no result file or argument");
		return error_remedy(error, "leave out --list to run the stages");
	}
	return 0;
}

/* A fault in a command should not come to light after an hour of earlier stages. */
static int check_commands(const struct suite *suite, struct error *error)
{
	FOR_EACH(stage, &suite->stages) {
		AUTO_STRV struct strv argv = { 0 };

		if (stage->state == STAGE_WAITING &&
		    config_command(suite->config, stage->section->name,
				   stage->named ? suite->args : NULL, &argv, error) < 0)
			return -1;
	}
	return 0;
}

static int make_suite(const struct options *options, struct config *config, struct suite *suite,
		      struct error *error)
{
	struct shard shard;

	suite->config = config;
	suite->options = &options->settings;
	suite->args = options->command.items;
	suite->keep_going = options->keep_going;
	suite->quiet = options->quiet;
	suite->shell_on_failure = options->shell_on_failure;
	suite->with_records = options->record;
	if (read_jobs(options, suite, error) < 0 ||
	    shard_parse(options->shard, &shard, error) < 0 ||
	    config_load(config, options->config, options->no_config, error) < 0 ||
	    config_require(config, error) < 0 || check_request(options, error) < 0 ||
	    suite_choose(suite, &options->names, shard, error) < 0)
		return -1;
	return check_commands(suite, error);
}

static int list_stages(const struct options *options)
{
	AUTO_CONFIG struct config config = { 0 };
	AUTO_SUITE struct suite suite = { 0 };
	AUTO_JSON struct json json = { 0 };
	AUTO_BUF struct buf lines = { 0 };

	if (make_suite(options, &config, &suite, &suite.error) < 0)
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

static void run_and_sum_up(struct suite *suite)
{
	AUTO_ERROR struct error error = { 0 };

	suite_run(suite);
	summary_say(suite);
	/* Nobody asked for the step summary, so its loss changes no verdict. */
	if (summary_to_github(suite, &error) < 0)
		say_error(&error);
}

/* Runs the stages, unless @suite has failed already, and in any case writes the result files. */
static int run_stages(const struct options *options, struct suite *suite)
{
	AUTO_CONFIG struct config config = { 0 };
	AUTO_RESULT_FILE struct result_file record = RESULT_FILE_INIT;
	AUTO_RESULT_FILE struct result_file junit = RESULT_FILE_INIT;
	AUTO_ERROR struct error lesser = { 0 };
	struct error *error = &suite->error;

	result_file_open(&record, "--record", options->record, error->what ? &lesser : error);
	result_file_open(&junit, "--junit", options->junit, error->what ? &lesser : error);
	if (!error->what && make_suite(options, &config, suite, error) == 0)
		run_and_sum_up(suite);
	if (error->what)
		say_error(error);
	write_results(suite, &junit, &record);
	return suite_exit_code(suite);
}

int cmd_stage_refuse(const struct options *options, struct error *error)
{
	AUTO_SUITE struct suite suite = { .error = *error };

	*error = (struct error){ 0 };
	return run_stages(options, &suite);
}

int cmd_stage(const struct options *options)
{
	AUTO_SUITE struct suite suite = { 0 };
	int status = options->list ? list_stages(options) : run_stages(options, &suite);

	/* A shell goes on with its loop after Ctrl-C unless its child died of it. */
	if (suite.from_keyboard && status == 128 + SIGINT)
		process_suffer(SIGINT);
	return status;
}
