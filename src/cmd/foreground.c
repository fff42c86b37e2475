#include "cmd/foreground.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/fd.h"
#include "base/process.h"
#include "base/say.h"
#include "jar/jar.h"
#include "report/record.h"
#include "report/report.h"

int single_configure(struct single *single, const char *stage)
{
	const struct options *options = single->options;
	struct error *error = &single->outcome.error;

	if (result_file_open(&single->record, "--record", options->record, error) < 0 ||
	    config_load(&single->config, options->config, options->no_config, error) < 0)
		return -1;
	return config_settings(&single->config, stage, &options->settings, &single->settings,
			       error);
}

static bool offer_shell(void *data, const struct outcome *outcome)
{
	AUTO_CLOSE int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
	struct single *single = data;

	report_run(&single->plan, outcome, single->options->quiet);
	single->reported = true;
	if (terminal < 0)
		say("--shell-on-failure needs a terminal, and there is none");
	else
		say("opening a shell in the jar that failed with %d; `exit` ends it",
		    outcome->exit_code);
	return terminal >= 0;
}

void single_run(struct single *single, char *const *argv)
{
	const struct invocation asked = {
		.settings = &single->settings,
		.argv = argv,
		.project = single->config.folder,
		.list_changes = single->options->record,
		.by_hand = single->by_hand,
		.offer_shell = single->options->shell_on_failure ? offer_shell : NULL,
		.data = single,
	};

	if (plan_make(&single->plan, &asked, &single->outcome.error) == 0)
		jar_run(&single->plan, &single->outcome);
}

static int write_record(struct single *single, struct error *error)
{
	AUTO_JSON struct json json = { 0 };

	if (!single->record.path)
		return 0;
	if (!single->plan.argv.len)
		strv_add_all(&single->plan.argv, single->options->command.items);
	json_begin_object(&json, NULL);
	record_add_run(&json, &single->plan, &single->outcome);
	json_end_object(&json);
	return result_file_write(&single->record, &json.out, error);
}

int single_finish(struct single *single)
{
	AUTO_ERROR struct error error = { 0 };
	struct outcome *outcome = &single->outcome;
	AUTO_FREE char *unmatched = single->options->quiet ? NULL : keeps_describe(&outcome->keeps);

	/* The record comes first: a reader of our output that has stalled must not hold it up. */
	outcome_judge(outcome, &single->settings);
	write_record(single, &error);
	if (!single->reported)
		report_run(&single->plan, outcome, single->options->quiet);
	if (unmatched)
		say("%s", unmatched);
	if (error.what)
		return say_error(&error);
	/* A shell leaves its loop or script on Ctrl-C only if the child died of the signal. */
	if (outcome->from_keyboard && outcome->exit_code == 128 + SIGINT &&
	    (!outcome->ended || WIFSIGNALED(outcome->status)))
		process_suffer(SIGINT);
	return outcome->exit_code;
}

void single_clear(struct single *single)
{
	outcome_clear(&single->outcome);
	plan_clear(&single->plan);
	settings_clear(&single->settings);
	config_clear(&single->config);
	result_file_close(&single->record);
}
