#include "cmd/selftest/selftest-run.h"

#include "base/clock.h"
#include "base/say.h"
#include "base/text.h"
#include "cmd/print.h"
#include "cmd/selftest/probe.h"
#include "cmd/subcommand.h"
#include "report/result-file.h"

static int check_options(const struct options *options, struct error *error)
{
	if (!options->names.len && !options->command.len)
		return 0;
	error_set(error, 0, "`belljar selftest` takes no argument");
	return error_remedy(error, "write: belljar selftest [--record FILE]");
}

static void add_surprise(struct buf *out, const char *where, const char *seen, const char *wanted)
{
	AUTO_FREE char *printable = text_printable(seen ?: "nothing");

	if (wanted && !observation_is(seen, wanted))
		buf_printf(out, "%24s%s: expected %s, observed %s\n", "", where, wanted, printable);
}

static void add_check(struct buf *out, const struct evidence *evidence,
		      const struct sighting *sighting)
{
	static const char *const marks[] = {
		[RESULT_PASSED] = "ok", [RESULT_FAILED] = "FAIL", [RESULT_SKIPPED] = "skip"
	};
	const struct check *check = sighting->check;
	enum result result = evidence_result(evidence, sighting);

	buf_printf(out, "%-4s  %-16s  %s\n", marks[result], check->name,
		   result == RESULT_SKIPPED ? check_excuse(check, evidence->conditions)
					    : check->claim);
	if (result != RESULT_FAILED)
		return;
	add_surprise(out, "in the jar", sighting->seen[SIDE_JAR], check->in_jar);
	add_surprise(out, "without it", sighting->seen[SIDE_CONTROL], check->control);
}

static int say_lines(struct buf *text)
{
	for (char *rest = text->data, *line; (line = strsep(&rest, "\n")) && rest;)
		say("%s", line);
	return 0;
}

/* With @aside, standard output is taken. */
static int report(const struct evidence *evidence, bool quiet, bool aside)
{
	size_t failed = evidence_count(evidence, RESULT_FAILED);
	AUTO_BUF struct buf out = { 0 };

	if (evidence->error.what) {
		say_error(&evidence->error);
		say("the selftest has failed: it could not run its jars");
		return 0;
	}
	FOR_EACH(sighting, evidence)
		if (!quiet || evidence_result(evidence, sighting) == RESULT_FAILED)
			add_check(&out, evidence, sighting);
	if (!quiet || failed)
		buf_printf(&out, "%s: %zu passed, %zu failed, %zu skipped, in %.2fs\n",
			   failed ? "the seal is NOT proved" : "the seal holds",
			   evidence_count(evidence, RESULT_PASSED), failed,
			   evidence_count(evidence, RESULT_SKIPPED),
			   (double)evidence->wall_time / SECOND);

	int status = aside ? say_lines(&out) : output_print(&out);

	if (failed)
		say("do not rely on belljar on this host; report this, with `belljar selftest --record FILE` and `belljar doctor`");
	return status;
}

/* The selftest runs belljar as its own command, with `probe GROUP` or `control GROUP`. */
static bool is_probe(const struct strv *words)
{
	return words->len == 2 &&
	       (streq(words->items[0], "probe") || streq(words->items[0], "control"));
}

int cmd_selftest(const struct options *options)
{
	AUTO_RESULT_FILE struct result_file record = RESULT_FILE_INIT;
	AUTO_EVIDENCE struct evidence evidence = { 0 };
	AUTO_ERROR struct error error = { 0 };
	AUTO_JSON struct json json = { 0 };
	char *const *words = options->names.items;

	if (is_probe(&options->names)) {
		int status = probe_main(words[1], streq(words[0], "control"), &error);

		return status < 0 ? say_error(&error) : status;
	}
	if (check_options(options, &error) < 0 ||
	    result_file_open(&record, "--record", options->record, &error) < 0)
		return say_error(&error);
	evidence_init(&evidence);
	selftest_run(&options->settings, &evidence);
	evidence_record(&evidence, &json);
	result_file_write(&record, &json.out, &error);

	int status = report(&evidence, options->quiet, result_file_is_stdout(&record));

	return error.what ? say_error(&error) : status ?: !evidence_holds(&evidence);
}
