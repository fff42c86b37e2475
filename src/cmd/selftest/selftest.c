/* belljar selftest: runs the probes in real jars, and again without, in a lab. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/process.h"
#include "base/say.h"
#include "base/text.h"
#include "batch/batch.h"
#include "cmd/run.h"
#include "cmd/selftest/lab.h"
#include "cmd/selftest/probe.h"
#include "cmd/subcommand.h"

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
		buf_printf(&out, "%s: %zu passed, %zu failed, %zu skipped, in %.2fs\n",
			   failed ? "the seal is NOT proved" : "the seal holds",
			   selftest_count(selftest, RESULT_PASSED), failed,
			   selftest_count(selftest, RESULT_SKIPPED),
			   (double)selftest->wall_time / SECOND);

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
	bool supervises =
		options->names.len == 1 && streq(names[0], "supervise") && options->command.len;

	if (!supervises && (options->names.len != 2 ||
			    !(streq(names[0], "probe") || streq(names[0], "control")))) {
		error_set(error, 0, "`belljar selftest` takes no argument");
		return error_remedy(error, "write: belljar selftest [--record FILE]");
	}
	/* Elsewhere the probes would write to the real /tmp, and send real packets. */
	if (access(LAB_NAMESPACES, F_OK) < 0) {
		error_set(error, 0, "a probe runs only in the selftest's lab");
		return error_remedy(error, "write: belljar selftest");
	}
	return supervises ? supervise(options->command.items, error)
			  : probe_main(names[1], streq(names[0], "control"), error);
}

/* This process stays in the lab. Returns the signal that cut the selftest short, or 0. */
static int run_in_lab(const struct assignments *settings, struct selftest *selftest)
{
	AUTO_FREE char *program = fd_readlink(AT_FDCWD, "/proc/self/exe");
	struct error *error = &selftest->error;
	bool ipv6;

	if (!program) {
		error_set(error, errno, "cannot find belljar's own file");
		error_remedy(error, "mount -t proc proc /proc");
		return 0;
	}
	/* A caller that ignores it would leave us no status to wait for. */
	signal(SIGCHLD, SIG_DFL);
	if (lab_enter(program, &ipv6, error) < 0)
		return 0;

	pid_t mocks = mocks_start(&ipv6, error);

	if (mocks < 0) {
		error_remedy(error, "check the limits that `ulimit -a` lists");
		return 0;
	}
	if (ipv6)
		selftest->conditions |= HAS_IPV6;

	int interrupted = probe_jobs_run(selftest, SIDE_JAR, program, settings);

	if (!interrupted && !error->what)
		interrupted = probe_jobs_run(selftest, SIDE_CONTROL, program, settings);
	mocks_stop(mocks);
	return interrupted;
}

int cmd_selftest(const struct options *options)
{
	AUTO_RESULT_FILE struct result_file record = RESULT_FILE_INIT;
	AUTO_SELFTEST struct selftest selftest = { 0 };
	AUTO_SETTINGS struct settings chosen = { 0 };
	AUTO_ERROR struct error error = { 0 };
	AUTO_JSON struct json json = { 0 };
	uint64_t began = clock_now();
	struct stat kernel_file;

	if (options->names.len || options->command.len) {
		int status = run_part(options, &error);

		return status < 0 ? say_error(&error) : status;
	}
	/* Before the lab covers /tmp. */
	if (result_file_open(&record, "--record", options->record, &error) < 0)
		return say_error(&error);
	selftest_init(&selftest);
	settings_apply(&chosen, &options->settings);
	if (chosen.proc == PROC_FRESH)
		selftest.conditions |= HAS_PID_NAMESPACE;
	if (geteuid() == 0 && stat("/proc/version", &kernel_file) == 0 && kernel_file.st_uid == 0)
		selftest.conditions |= HAS_HOST_ROOT;

	int interrupted = run_in_lab(&options->settings, &selftest);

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
