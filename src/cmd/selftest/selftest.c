/* belljar selftest: runs the probes in real jars, and again without, in a lab. */
#include <linux/capability.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/process.h"
#include "base/say.h"
#include "base/text.h"
#include "cmd/run.h"
#include "cmd/selftest/lab.h"
#include "cmd/selftest/probe.h"
#include "cmd/subcommand.h"
#include "plan/seal-choice.h"

static void add_surprise(struct buf *out, const char *where, const char *seen, const char *wanted)
{
	AUTO_FREE char *printable = text_printable(seen ?: "nothing");

	if (wanted && !observation_is(seen, wanted))
		buf_printf(out, "%24s%s: expected %s, observed %s\n", "", where, wanted, printable);
}

static void add_check(struct buf *out, const struct selftest *selftest,
		      const struct observation *observation)
{
	static const char *const marks[] = {
		[RESULT_PASSED] = "ok", [RESULT_FAILED] = "FAIL", [RESULT_SKIPPED] = "skip"
	};
	const struct check *check = observation->check;
	enum result result = selftest_result(selftest, observation);

	buf_printf(out, "%-4s  %-16s  %s\n", marks[result], check->name,
		   result == RESULT_SKIPPED ? check_excuse(check, selftest->conditions)
					    : check->claim);
	if (result != RESULT_FAILED)
		return;
	add_surprise(out, "in the jar", observation->seen[SIDE_JAR], check->in_jar);
	add_surprise(out, "without it", observation->seen[SIDE_CONTROL], check->control);
}

static int say_lines(struct buf *text)
{
	for (char *rest = text->data, *line; (line = strsep(&rest, "\n")) && rest;)
		say("%s", line);
	return 0;
}

/* With @aside, standard output is taken. */
static int report(const struct selftest *selftest, bool quiet, bool aside)
{
	size_t failed = selftest_count(selftest, RESULT_FAILED);
	AUTO_BUF struct buf out = { 0 };

	if (selftest->error.what) {
		say_error(&selftest->error);
		say("the selftest has failed: it could not run its jars");
		return 0;
	}
	FOR_EACH(observation, selftest)
		if (!quiet || selftest_result(selftest, observation) == RESULT_FAILED)
			add_check(&out, selftest, observation);
	if (!quiet || failed)
		buf_printf(&out, "%s: %zu passed, %zu failed, %zu skipped, in %.2fs (--seal %s)\n",
			   failed ? "the seal is NOT proved" : "the seal holds",
			   selftest_count(selftest, RESULT_PASSED), failed,
			   selftest_count(selftest, RESULT_SKIPPED),
			   (double)selftest->wall_time / SECOND, selftest_seal(selftest));

	int status = aside ? say_lines(&out) : output_print(&out);

	if (failed)
		say("do not rely on belljar on this host; report this, with `belljar selftest --record FILE` and `belljar doctor`");
	return status;
}

/* `belljar run` with @words as its arguments, which also answers as the job of a batch. */
static int supervise(char **words, struct error *error)
{
	AUTO_OPTIONS struct options options = { 0 };
	AUTO_RUN struct run run = RUN_INIT(&options);

	if (options_parse(&options, &subcommands[0], words, error) < 0)
		return -1;

	int status = run_command(&run);

	job_answer(&(struct job){ .channel = LAB_CHANNEL, .outcome = run.outcome });
	return status;
}

/* The selftest executes belljar with `probe GROUP`, `control GROUP` or `supervise -- ARG...`. */
static int run_part(const struct options *options, struct error *error)
{
	char *const *names = options->names.items;
	AUTO_LAB struct lab lab = { 0 };
	bool supervises =
		options->names.len == 1 && streq(names[0], "supervise") && options->command.len;

	if (!supervises && (options->names.len != 2 ||
			    !(streq(names[0], "probe") || streq(names[0], "control")))) {
		error_set(error, 0, "`belljar selftest` takes no argument");
		return error_remedy(error, "write: belljar selftest [--record FILE]");
	}
	/* Elsewhere the probes would write to the real /tmp, and send real packets. */
	if (lab_load(&lab) < 0) {
		error_set(error, 0, "a probe runs only in the selftest's lab");
		return error_remedy(error, "write: belljar selftest");
	}
	return supervises ? supervise(options->command.items, error)
			  : probe_main(&lab, names[1], streq(names[0], "control"), error);
}

/* The jar's own word for it would excuse a jar that fails to change the user. */
static bool can_change_user(void)
{
	return caller_can(CAP_SETUID) && caller_can(CAP_SETGID) && caller_can(CAP_CHOWN) &&
	       caller_can(CAP_DAC_OVERRIDE);
}

/* Starts the @selftest for the seal that a run would get. Of the @plan, it fills only that. */
static int choose_seal(struct selftest *selftest, struct plan *plan)
{
	struct error error = { 0 };
	struct stat kernel_file;

	plan->seal = plan->settings->seal;
	if (caller_is_in_filter_jar()) {
		plan->seal = SEAL_FILTER;
		error_fill(&error, 0,
			   "inside a jar under the filter seal, no control can get through");
		error_fill_remedy(&error, "run `belljar selftest --seal auto` outside the jar");
	} else if (caller_identify(&plan->caller, &error) == 0) {
		seal_choose(plan, &error);
	}
	selftest_init(selftest, plan->seal);
	selftest->error = error;
	if (!plan->shares_pids)
		selftest->conditions |= HAS_PID_NAMESPACE;
	if (geteuid() == 0 && stat("/proc/version", &kernel_file) == 0 && kernel_file.st_uid == 0)
		selftest->conditions |= HAS_HOST_ROOT;
	if (plan->seal == SEAL_FILTER && geteuid() == 0 && !can_change_user())
		selftest->conditions &= ~HAS_SECOND_USER;
	return error.what ? -1 : 0;
}

int cmd_selftest(const struct options *options)
{
	AUTO_RESULT_FILE struct result_file record = RESULT_FILE_INIT;
	AUTO_SELFTEST struct selftest selftest = { 0 };
	AUTO_SETTINGS struct settings chosen = { 0 };
	AUTO_ERROR struct error error = { 0 };
	AUTO_JSON struct json json = { 0 };
	struct plan plan = { .settings = &chosen };
	uint64_t began = clock_now();

	if (options->names.len || options->command.len) {
		int status = run_part(options, &error);

		return status < 0 ? say_error(&error) : status;
	}
	if (result_file_open(&record, "--record", options->record, &error) < 0)
		return say_error(&error);
	settings_apply(&chosen, &options->settings);

	int interrupted = choose_seal(&selftest, &plan) < 0
				  ? 0
				  : probe_jobs_run(&selftest, &plan, &options->settings);

	if (interrupted) {
		process_suffer(interrupted);
		return 128 + interrupted;
	}
	selftest.wall_time = clock_now() - began;
	selftest_record(&selftest, &json);
	result_file_write(&record, &json.out, &error);

	int status = report(&selftest, options->quiet, result_file_is_stdout(&record));

	return error.what ? say_error(&error) : status ?: !selftest_holds(&selftest);
}
