#include "cmd/verify/rejudge.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/text.h"
#include "cmd/selftest/evidence.h"
#include "cmd/stage/suite.h"
#include "cmd/verify/json-read.h"
#include "report/record.h"

#define CONTRADICTS "contradicts itself: "
#define STATUS_MAX 255
#define SIGNALLED 128

static void check_format(const struct node *record, struct error *error)
{
	uint64_t format = node_get_count(record, "format", INT64_MAX, error);

	if (format > RECORD_FORMAT)
		document_reject(error, "newer than this belljar: it has format %" PRIu64 ", not %d",
				format, RECORD_FORMAT);
	else if (format < 1)
		document_reject(error, "malformed: there is no format 0");
}

static void compare_claims(const struct node *record, const struct ruling *ruling,
			   struct error *error)
{
	const char *verdict = node_get_text(record, "verdict", error);
	int exit_code = (int)node_get_count(record, "exit_code", STATUS_MAX, error);

	if (!streq(verdict, ruling->verdict) || exit_code != ruling->exit_code)
		document_reject(
			error, CONTRADICTS "it says %s and %d, but its observations give %s and %d",
			verdict, exit_code, ruling->verdict, ruling->exit_code);
}

/* Only whether there was an error bears on a verdict. */
static void read_error(const struct node *record, const char *key, struct error *into,
		       struct error *error)
{
	const struct node *node = node_get(record, key, NODE_OBJECT | NODE_NULL, error);

	if (node->type == NODE_OBJECT)
		error_set(into, 0, "%s", node_get_text(node, "message", error));
}

static int signal_number(const char *name, struct error *error)
{
	const char *rest = text_after(name, "SIG") ?: "";
	uint64_t number = 0;

	for (int signal = 1; signal < NSIG; signal++)
		if (sigabbrev_np(signal) && streq(rest, sigabbrev_np(signal)))
			return signal;
	if (!text_to_number(rest, NSIG - 1, &number) || !number)
		document_reject(error, "malformed: %s is no signal", name);
	return (int)number;
}

static void read_ending(const struct node *record, struct outcome *outcome, struct error *error)
{
	const struct node *status = node_get(record, "status", NODE_OBJECT | NODE_NULL, error);
	const char *by = node_get(record, "interrupted_by", NODE_STRING | NODE_NULL, error)->text;

	outcome->ended = status->type == NODE_OBJECT;
	if (node_find(status, "signal") && node_find(status, "exit"))
		document_reject(error, CONTRADICTS "the command both exited and died of a signal");
	else if (node_find(status, "signal"))
		outcome->status = signal_number(node_get_text(status, "signal", error), error);
	else if (outcome->ended)
		outcome->status = W_EXITCODE(node_get_count(status, "exit", STATUS_MAX, error), 0);
	outcome->interrupted = by ? signal_number(by, error) : 0;
	outcome->timed_out = node_get_bool(record, "timed_out", error);
	read_error(record, "error", &outcome->error, error);
	read_error(record, "exec_error", &outcome->exec_error, error);
	if (outcome->exec_error.what && outcome->ended && outcome->status == 0)
		document_reject(error, CONTRADICTS "the command could not be run, yet it passed");
}

static unsigned int choice_of(const char *setting, const char *word, struct error *error)
{
	const char *const *choices = setting_find(setting)->choices;

	for (unsigned int i = 0; choices[i]; i++)
		if (streq(choices[i], word))
			return i;
	document_reject(error, "malformed: %s has no value %s", setting, word);
	return 0;
}

static void read_rules(const struct node *record, struct settings *settings, struct error *error)
{
	const struct node *rules = node_get(record, "rules", NODE_OBJECT, error);
	const struct node *findings = node_get_array(rules, "fail_on", NODE_STRING, error);

	settings->attempts = choice_of("attempts", node_get_text(rules, "attempts", error), error);
	FOR_EACH(finding, findings)
		settings->fail_on |= 1U << choice_of("fail-on", finding->text, error);
}

static void check_protocol(const char *word, struct error *error)
{
	for (enum protocol protocol = 0; protocol <= PROTOCOL_OTHER; protocol++)
		if (streq(protocol_name(protocol), word))
			return;
	document_reject(error, "malformed: %s is no protocol", word);
}

static void read_attempts(const struct node *record, struct attempts *attempts, struct error *error)
{
	const struct node *list = node_get_array(record, "attempts", NODE_OBJECT, error);
	const char *watched = node_get(record, "watched", NODE_STRING | NODE_NULL, error)->text;

	FOR_EACH(entry, list) {
		check_protocol(node_get_text(entry, "protocol", error), error);
		node_get_text(entry, "host", error);
		if (!node_get_count(entry, "count", INT64_MAX, error))
			document_reject(error,
					CONTRADICTS "it lists an attempt that was never made");
		*LIST_ADD(attempts) = (struct attempt){
			.ignored = node_get_bool(entry, "ignored", error),
			.waived = node_get_bool(entry, "waived", error),
		};
	}
	attempts->unlisted = node_get_count(record, "attempts_unlisted", INT64_MAX, error);
	if (node_find(record, "attempts_unlisted_excused"))
		attempts->unlisted_excused =
			node_get_count(record, "attempts_unlisted_excused", INT64_MAX, error);
	attempts->names_watched = watched;
	if (watched && !streq(watched, "all") && !streq(watched, "names"))
		document_reject(error, "malformed: \"watched\" cannot be %s", watched);
	if (!attempts->names_watched &&
	    (attempts->len || attempts->unlisted || attempts->unlisted_excused))
		document_reject(error, CONTRADICTS "it has attempts, though nothing was watched");
}

static enum change_kind kind_of(const char *word, struct error *error)
{
	for (enum change_kind kind = 0; kind <= CHANGE_DELETED; kind++)
		if (streq(change_kind_name(kind), word))
			return kind;
	document_reject(error, "malformed: %s is no kind of change", word);
	return CHANGE_CREATED;
}

/* "kept" is in the order of the changes. It leaves out deletions, though `keep` can excuse them. */
static void read_changes(const struct node *record, struct changes *changes, struct error *error)
{
	const struct node *list = node_get_array(record, "changes", NODE_OBJECT, error);
	const struct node *kept = node_get_array(record, "kept", NODE_STRING, error);
	size_t matched = 0, deleted = 0;

	FOR_EACH(entry, list) {
		const char *path = node_get_text(entry, "path", error);

		if (kind_of(node_get_text(entry, "kind", error), error) == CHANGE_DELETED)
			deleted++;
		else if (matched < kept->len && streq(kept->items[matched].text, path))
			matched++;
	}
	changes->unlisted = node_get_count(record, "changes_unlisted", INT64_MAX, error);
	changes->dirt = node_get_count(record, "changes_not_kept", INT64_MAX, error);
	if (matched < kept->len)
		document_reject(error, CONTRADICTS "it kept a file that is not among the changes");
	if (changes->dirt < list->len - matched - deleted ||
	    changes->dirt > list->len - matched + changes->unlisted)
		document_reject(error, CONTRADICTS "\"changes_not_kept\" does not fit the changes");
}

static void read_leaks(const struct node *record, struct leaks *leaks, struct error *error)
{
	const struct node *list = node_get_array(record, "leaked", NODE_OBJECT, error);

	FOR_EACH(entry, list)
		LIST_ADD(leaks)->pid = (pid_t)node_get_count(entry, "pid", INT32_MAX, error);
}

/* The members that no verdict depends on must still be there. */
static void check_details(const struct node *record, struct error *error)
{
	static const char *const numbers[] = {
		"seconds",	     "user_seconds",	  "system_seconds",
		"peak_memory_bytes", "attempts_unrouted", "doors_unlisted",
	};

	node_get_array(record, "command", NODE_STRING, error);
	node_get_array(record, "env", NODE_STRING, error);
	node_get_array(record, "fallbacks", NODE_STRING, error);
	node_get_array(record, "doors", NODE_OBJECT, error);
	node_get(record, "workspace", NODE_STRING | NODE_NULL, error);
	node_get(record, "workspace_mode", NODE_STRING | NODE_NULL, error);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		node_get(record, numbers[i], NODE_NUMBER, error);
}

static struct ruling verify_run(const struct node *record, struct error *error)
{
	AUTO_OUTCOME struct outcome outcome = { 0 };
	struct settings settings = { 0 };

	check_details(record, error);
	read_ending(record, &outcome, error);
	read_rules(record, &settings, error);
	read_attempts(record, &outcome.attempts, error);
	read_changes(record, &outcome.changes, error);
	read_leaks(record, &outcome.leaks, error);
	outcome_judge(&outcome, &settings);

	const struct ruling ruling = { "run", verdict_name(outcome.verdict), outcome.exit_code,
				       outcome.verdict == VERDICT_PASSED };

	if (ruling.passed && !outcome.attempts.names_watched)
		document_reject(error, CONTRADICTS "it passed, though nothing was watched");
	compare_claims(record, &ruling, error);
	return ruling;
}

static void read_stages(const struct node *record, struct suite *suite, struct error *error)
{
	const struct node *list = node_get_array(record, "stages", NODE_OBJECT, error);

	for (size_t i = 0; i < list->len && !error->what; i++) {
		const char *name = node_get_text(&list->items[i], "stage", error);

		check_format(&list->items[i], error);
		*LIST_ADD(&suite->stages) = (struct stage){
			.state = STAGE_ENDED,
			.result.exit_code = verify_run(&list->items[i], error).exit_code,
		};
		if (error->what && *name)
			error_context(error, "stage %s", name);
	}
}

static struct ruling verify_stages(const struct node *record, struct error *error)
{
	AUTO_SUITE struct suite suite = { 0 };
	int stated = (int)node_get_count(record, "exit_code", STATUS_MAX, error);
	const char *failure = node_get(record, "error", NODE_STRING | NODE_NULL, error)->text;
	size_t skipped = node_get_array(record, "skipped", NODE_OBJECT, error)->len;

	read_stages(record, &suite, error);
	if (failure)
		error_set(&suite.error, 0, "%s", failure);
	/* A signal that came between two stages shows only in the exit status. */
	if (stated > SIGNALLED && stated < SIGNALLED + NSIG)
		suite.interrupted = stated - SIGNALLED;

	int code = suite_exit_code(&suite);

	if (code != stated)
		document_reject(error, CONTRADICTS "it says %d, but its stages give %d", stated,
				code);
	if (!code && skipped)
		document_reject(error, CONTRADICTS "it skipped stages, though none failed");
	if (!code && !suite.stages.len)
		document_reject(error, CONTRADICTS "it passed, though no stage ran");
	return (struct ruling){ "stages", verdict_name(code ? VERDICT_FAILED : VERDICT_PASSED),
				code, !code };
}

static void read_check(const struct node *entry, struct evidence *evidence, struct strv *listed,
		       struct error *error)
{
	const char *name = node_get_text(entry, "name", error);
	const char *in_jar = node_get(entry, "jar", NODE_STRING | NODE_NULL, error)->text;
	const char *control = node_get(entry, "control", NODE_STRING | NODE_NULL, error)->text;
	const char *stated = node_get_text(entry, "result", error);
	const struct sighting *sighting = evidence_find(evidence, name);

	if (!sighting) {
		document_reject(error, "newer than this belljar, which has no check %s", name);
		return;
	}
	if (strv_has(listed, name))
		document_reject(error, CONTRADICTS "the check %s appears twice", name);
	strv_add(listed, name);
	if (in_jar)
		evidence_note(evidence, name, SIDE_JAR, in_jar);
	if (control)
		evidence_note(evidence, name, SIDE_CONTROL, control);

	const char *result = result_name(evidence_result(evidence, sighting));

	if (!streq(stated, result))
		document_reject(error,
				CONTRADICTS "the check %s says %s, but its observations give %s",
				name, stated, result);
}

static struct ruling verify_selftest(const struct node *record, struct error *error)
{
	const struct node *conditions = node_get(record, "conditions", NODE_OBJECT, error);
	const struct node *checks = node_get_array(record, "checks", NODE_OBJECT, error);
	AUTO_EVIDENCE struct evidence evidence;
	AUTO_STRV struct strv listed = { 0 };

	evidence_init(&evidence);
	node_get_text(record, "selftest", error);
	read_error(record, "error", &evidence.error, error);
	for (const struct condition_row *row = conditions_table; row->name; row++)
		if (node_get_bool(conditions, row->name, error))
			evidence.conditions |= row->condition;
	for (size_t i = 0; i < checks->len && !error->what; i++)
		read_check(&checks->items[i], &evidence, &listed, error);
	FOR_EACH(sighting, &evidence)
		if (!strv_has(&listed, sighting->check->name))
			document_reject(error, "incomplete: the check %s is missing",
					sighting->check->name);

	bool holds = evidence_holds(&evidence);
	const struct ruling ruling = { "selftest",
				       verdict_name(holds ? VERDICT_PASSED : VERDICT_FAILED),
				       !holds, holds };

	compare_claims(record, &ruling, error);
	return ruling;
}

int verify_record(const char *text, size_t len, struct ruling *ruling, struct error *error)
{
	AUTO_NODE struct node record = { 0 };

	if (document_parse(&record, text, len, error) < 0)
		return -1;
	/* This comes first: in a newer format, no other field need mean what it does now. */
	check_format(&record, error);
	if (node_find(&record, "selftest") || node_find(&record, "checks"))
		*ruling = verify_selftest(&record, error);
	else if (node_find(&record, "stages") || node_find(&record, "skipped"))
		*ruling = verify_stages(&record, error);
	else
		*ruling = verify_run(&record, error);
	return error->what ? -1 : 0;
}
