/* belljar run and belljar shell, and the steps that other subcommands share with them. */
#include "cmd/run.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "base/say.h"
#include "base/text.h"
#include "batch/batch.h"
#include "cmd/blame/blame.h"
#include "cmd/rerun.h"
#include "cmd/stale.h"
#include "cmd/subcommand.h"
#include "jar/jar.h"
#include "report/advice.h"
#include "report/record.h"
#include "report/report.h"

void run_clear(struct run *run)
{
	stale_end(run->stale);
	outcome_clear(&run->outcome);
	plan_clear(&run->plan);
	settings_clear(&run->settings);
	config_clear(&run->config);
	result_file_close(&run->record);
	if (run->products)
		close(run->products);
}

int run_configure(struct run *run, const char *stage)
{
	const struct options *options = run->options;
	struct error *error = &run->outcome.error;

	run->stage = stage;
	if (!run->config.path &&
	    config_load(&run->config, options->config, options->no_config, error) < 0)
		return -1;
	return config_settings(&run->config, stage, &options->settings, &run->settings, error);
}

/* A lone word is more often a command than a stage. */
static int offer_command_form(const char *subcommand, const char *name, struct error *error)
{
	AUTO_FREE char *earlier = xasprintf("%s%s", error->remedy ?: "", error->remedy ? "\n" : "");
	AUTO_FREE char *word = text_shell_word(name);

	return error_remedy(error, "%sif that is a command and no stage, write: belljar %s -- %s",
			    earlier, subcommand, word);
}

int run_configure_one(struct run *run, const char *subcommand)
{
	const struct options *options = run->options;
	const struct strv *names = &options->names;
	struct error *error = &run->outcome.error;

	if (names->len + !!options->stage > 1 || (!names->len && !options->command.len)) {
		error_set(error, 0, "`belljar %s` takes one command, or one stage", subcommand);
		return error_remedy(error, "write `belljar %s -- pytest -x`, or `belljar %s NAME`",
				    subcommand, subcommand);
	}
	if (!names->len)
		return run_configure(run, options->stage);
	return run_configure(run, *names->items) < 0
		       ? offer_command_form(subcommand, *names->items, error)
		       : 0;
}

int enter_folder(const char *folder, struct error *error)
{
	if (chdir(folder) < 0 || setenv("PWD", folder, 1) < 0)
		return error_set(error, errno, "cannot enter %s", folder);
	return 0;
}

bool run_is_outdated(const struct options *options, int interrupted)
{
	return options->watch && interrupted == SIGTERM;
}

void run_report(struct run *run)
{
	if (!run->reported &&
	    (run->outcome.error.what || !run_is_outdated(run->options, run->outcome.interrupted)))
		report_run(&run->plan, &run->outcome, run->options->quiet);
	run->reported = true;
}

/* The user should read why the run failed before the shell opens. */
static bool offer_shell(void *data, const struct outcome *outcome)
{
	struct run *run = data;
	bool has_terminal = caller_has_terminal();

	advice_add(&run->plan, &run->outcome);
	run_report(run);
	if (run->stage && has_terminal)
		say("opening a shell in the stage's jar; `exit` ends it");
	else if (run->stage)
		say("no shell opens, as --shell-on-failure needs a terminal");
	else if (has_terminal)
		say("opening a shell in the jar that failed with %d; `exit` ends it",
		    outcome->exit_code);
	else
		say("--shell-on-failure needs a terminal, and there is none");
	return has_terminal;
}

/* What is written back would look like an edit. */
static void end_watch_of_copy(void *data)
{
	struct run *run = data;
	const struct mount *top = mounts_holder(&run->plan.mounts, run->plan.workspace);

	if (top && top->kind == MOUNT_WRITE)
		stale_silence(run->stale);
}

int run_plan(struct run *run, char *const *words)
{
	struct error *error = &run->outcome.error;
	AUTO_STRV struct strv argv = { 0 };

	if (!run->stage || run->by_hand || run->options->stage)
		strv_add_all(&argv, words);
	else if (config_command(&run->config, run->stage, words, &argv, error) < 0)
		return -1;
	if (run->stage && enter_folder(run->config.folder, error) < 0)
		return -1;

	const struct invocation asked = {
		.settings = &run->settings,
		.argv = argv.items,
		.project = run->config.folder,
		.dir = run->stage ? config_stage(&run->config, run->stage, error)->dir.items : NULL,
		.list_changes = run->options->record,
		.by_hand = run->by_hand,
		.offer_shell = run->options->shell_on_failure ? offer_shell : NULL,
		.before_results = end_watch_of_copy,
		.data = run,
		.may_be_outdated = run->options->watch,
		.products.out = run->products,
	};

	return plan_make(&run->plan, &asked, error);
}

static void announce_shell(const struct plan *plan)
{
	const struct mount *top = mounts_holder(&plan->mounts, plan->workspace);

	if (top && plan_is_workspace(plan, top))
		say("edits in this shell are thrown away when it ends%s; to keep them all, pass --write %s",
		    plan->keep.len || plan->settings->write.len ? ", but for keep and write" : "",
		    streq(plan->cwd, plan->workspace) && !plan->asked.project ? "."
									      : plan->workspace);
}

void run_jar(struct run *run, char *const *words)
{
	/* Without that file, the trials build for themselves. */
	int products = run->options->blame ? file_open_temporary() : 0;

	run->products = MAX(products, 0);
	if (run->outcome.error.what || run_plan(run, words) < 0) {
		outcome_judge(&run->outcome, &run->settings);
		return;
	}
	if (run->by_hand && !run->options->command.len && !run->options->quiet)
		announce_shell(&run->plan);
	jar_run(&run->plan, &run->outcome);
	advice_add(&run->plan, &run->outcome);
	blame_attempts(run);
}

static int write_record(struct run *run, struct error *error)
{
	AUTO_JSON struct json json = { 0 };
	struct plan plan = run->plan;

	if (!run->record.path)
		return 0;
	/* A run that failed before its plan still names the command. */
	if (!plan.argv.len)
		plan.argv = run->options->command;
	json_begin_object(&json, NULL);
	record_add_run(&json, &plan, &run->outcome);
	json_end_object(&json);
	return result_file_write(&run->record, &json.out, error);
}

/* Runs the jar, reports, and gives the exit status. It may follow a failure of any step. */
static int finish(struct run *run, char *const *argv)
{
	AUTO_ERROR struct error error = { 0 };
	const struct outcome *outcome = &run->outcome;

	if (!outcome->error.what)
		run->stale = stale_start(run->options, &run->config, run->by_hand);
	run_jar(run, argv);
	stale_silence(run->stale);
	/* The record comes first: a reader of our output that has stalled must not hold it up. */
	write_record(run, &error);
	run_report(run);
	report_to_github(&run->plan, outcome, run->options->quiet);

	AUTO_FREE char *unmatched =
		run->options->quiet || run_is_outdated(run->options, outcome->interrupted)
			? NULL
			: keeps_describe(&outcome->keeps);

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

static int start(struct run *run, const char *stage)
{
	if (result_file_open(&run->record, "--record", run->options->record, &run->outcome.error) <
		    0 ||
	    blame_check(run->options, &run->outcome.error) < 0)
		return -1;
	return run_configure(run, stage);
}

int run_command(struct run *run)
{
	start(run, run->options->stage);
	return finish(run, run->options->command.items);
}

int cmd_run_refuse(const struct options *options, struct error *error)
{
	AUTO_RUN struct run run = RUN_INIT(options);
	AUTO_ERROR struct error lesser = { 0 };

	result_file_open(&run.record, "--record", options->record, &lesser);
	outcome_fail(&run.outcome, error);
	return finish(&run, NULL);
}

static int run_once(const struct options *options)
{
	AUTO_RUN struct run run = RUN_INIT(options);

	return run_command(&run);
}

int cmd_run(const struct options *options)
{
	AUTO_ERROR struct error error = { 0 };

	if (options->command.len && !options->watch)
		return run_once(options);
	if (options->command.len) {
		rerun_on_edits(options, run_once, &error);
		return cmd_run_refuse(options, &error);
	}
	error_set(&error, 0, "no command to run");
	error_remedy(&error,
		     "write it after --, as in `belljar -- pytest`; `belljar --help` says more");
	return cmd_run_refuse(options, &error);
}

int cmd_shell(const struct options *options)
{
	AUTO_RUN struct run run = RUN_INIT(options);
	AUTO_SETTINGS struct settings given = { 0 };
	char *shell = getenv("SHELL");

	if (!shell || *shell != '/' || access(shell, X_OK) < 0)
		shell = (char *)"/bin/sh";
	run.by_hand = true;
	if (start(&run, options->names.len ? options->names.items[0] : NULL) == 0 &&
	    options->names.len > 1) {
		error_set(&run.outcome.error, 0, "a shell opens in one stage's jar");
		error_remedy(&run.outcome.error,
			     "give one name, or none for the settings of [sandbox]");
	}
	/* The file's timeout is for tests, and would cut a person off in mid-thought. */
	settings_apply(&given, &options->settings);
	run.settings.timeout = given.timeout;
	return finish(&run,
		      options->command.len ? options->command.items : (char *[]){ shell, NULL });
}
