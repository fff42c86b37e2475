#include "cmd/verify/rejudge.h"

#include <inttypes.h>
#include <jansson.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/libc.h"
#include "base/process.h"
#include "base/text.h"
#include "cmd/selftest/checks.h"
#include "cmd/verify/members.h"
#include "report/record.h"
#include "report/suite.h"

#define CONTRADICTS "contradicts itself: "
#define STATUS_MAX 255
#define SIGNALLED 128

static const char *element_text(const json_t *array, size_t index)
{
	return json_string_value(json_array_get(array, index));
}

static void check_format(const json_t *record, struct error *error)
{
	uint64_t format = member_count(record, "format", INT64_MAX, error);

	if (format > RECORD_FORMAT)
		members_reject(error, "newer than this belljar: it has format %" PRIu64 ", not %d",
			       format, RECORD_FORMAT);
	else if (format < 1)
		members_reject(error, "malformed: there is no format 0");
}

static void compare_claims(const json_t *record, const struct verified *verified,
			   struct error *error)
{
	const char *verdict = member_text(record, "verdict", error);
	int exit_code = (int)member_count(record, "exit_code", STATUS_MAX, error);

	if (!streq(verdict, verified->verdict) || exit_code != verified->exit_code)
		members_reject(error,
			       CONTRADICTS "it says %s and %d, but its observations give %s and %d",
			       verdict, exit_code, verified->verdict, verified->exit_code);
}

/* Only whether there was an error bears on a verdict. */
static void read_error(const json_t *record, const char *key, struct error *into,
		       struct error *error)
{
	const json_t *node = member_get(record, key, IS_OBJECT | IS_NULL, error);

	if (json_is_object(node))
		error_set(into, 0, "%s", member_text(node, "message", error));
}

static int signal_number(const char *name, struct error *error)
{
	const char *rest = text_after(name, "SIG") ?: "";
	uint64_t number = 0;

	for (int signal = 1; signal < NSIG; signal++)
		if (process_signal_name(signal) && streq(rest, process_signal_name(signal)))
			return signal;
	if (!text_to_number(rest, NSIG - 1, &number) || !number)
		members_reject(error, "malformed: %s is no signal", name);
	return (int)number;
}

static void read_ending(const json_t *record, struct outcome *outcome, struct error *error)
{
	const json_t *status = member_get(record, "status", IS_OBJECT | IS_NULL, error);
	const char *by = member_text_or_null(record, "interrupted_by", error);

	outcome->ended = json_is_object(status);
	if (json_object_get(status, "signal") && json_object_get(status, "exit"))
		members_reject(error, CONTRADICTS "the command both exited and died of a signal");
	else if (json_object_get(status, "signal"))
		outcome->status = signal_number(member_text(status, "signal", error), error);
	else if (outcome->ended)
		outcome->status = W_EXITCODE(member_count(status, "exit", STATUS_MAX, error), 0);
	outcome->interrupted = by ? signal_number(by, error) : 0;
	outcome->timed_out = member_bool(record, "timed_out", error);
	read_error(record, "error", &outcome->error, error);
	read_error(record, "exec_error", &outcome->exec_error, error);
	if (outcome->exec_error.what && outcome->ended && outcome->status == 0)
		members_reject(error, CONTRADICTS "the command could not be run, yet it passed");
}

static unsigned int choice_of(const char *setting, const char *word, struct error *error)
{
	const char *const *choices = setting_find(setting)->choices;

	for (unsigned int i = 0; choices[i]; i++)
		if (streq(choices[i], word))
			return i;
	members_reject(error, "malformed: %s has no value %s", setting, word);
	return 0;
}

static void read_rules(const json_t *record, struct settings *settings, struct error *error)
{
	const json_t *rules = member_get(record, "rules", IS_OBJECT, error);
	const json_t *findings = member_array(rules, "fail_on", IS_STRING, error);

	settings->attempts = choice_of("attempts", member_text(rules, "attempts", error), error);
	for (size_t i = 0; i < json_array_size(findings); i++)
		settings->fail_on |= 1U << choice_of("fail-on", element_text(findings, i), error);
}

static void check_protocol(const char *word, struct error *error)
{
	for (enum protocol protocol = 0; protocol <= PROTOCOL_OTHER; protocol++)
		if (streq(protocol_name(protocol), word))
			return;
	members_reject(error, "malformed: %s is no protocol", word);
}

static void read_attempts(const json_t *record, struct attempts *attempts, struct error *error)
{
	const json_t *list = member_array(record, "attempts", IS_OBJECT, error);
	const char *watched = member_text_or_null(record, "watched", error);

	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *entry = json_array_get(list, i);

		check_protocol(member_text(entry, "protocol", error), error);
		member_text(entry, "host", error);
		if (!member_count(entry, "count", INT64_MAX, error))
			members_reject(error,
				       CONTRADICTS "it lists an attempt that was never made");
		*LIST_ADD(attempts) = (struct attempt){
			.ignored = member_bool(entry, "ignored", error),
			.waived = member_bool(entry, "waived", error),
		};
	}
	attempts->unlisted = member_count(record, "attempts_unlisted", INT64_MAX, error);
	if (json_object_get(record, "attempts_unlisted_excused"))
		attempts->unlisted_excused =
			member_count(record, "attempts_unlisted_excused", INT64_MAX, error);
	attempts->names_watched = watched;
	if (watched && !streq(watched, "all") && !streq(watched, "names"))
		members_reject(error, "malformed: \"watched\" cannot be %s", watched);
	if (!attempts->names_watched &&
	    (attempts->len || attempts->unlisted || attempts->unlisted_excused))
		members_reject(error, CONTRADICTS "it has attempts, though nothing was watched");
}

static enum change_kind kind_of(const char *word, struct error *error)
{
	for (enum change_kind kind = 0; kind <= CHANGE_DELETED; kind++)
		if (streq(change_kind_name(kind), word))
			return kind;
	members_reject(error, "malformed: %s is no kind of change", word);
	return CHANGE_CREATED;
}

/* "kept" is in the order of the changes. It leaves out deletions, though `keep` can excuse them. */
static void read_changes(const json_t *record, struct changes *changes, struct error *error)
{
	const json_t *list = member_array(record, "changes", IS_OBJECT, error);
	const json_t *kept = member_array(record, "kept", IS_STRING, error);
	size_t matched = 0, deleted = 0;

	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *entry = json_array_get(list, i);
		const char *path = member_text(entry, "path", error);

		if (kind_of(member_text(entry, "kind", error), error) == CHANGE_DELETED)
			deleted++;
		else if (matched < json_array_size(kept) &&
			 streq(element_text(kept, matched), path))
			matched++;
	}
	changes->unlisted = member_count(record, "changes_unlisted", INT64_MAX, error);
	changes->not_kept = member_count(record, "changes_not_kept", INT64_MAX, error);
	if (matched < json_array_size(kept))
		members_reject(error, CONTRADICTS "it kept a file that is not among the changes");
	if (changes->not_kept < json_array_size(list) - matched - deleted ||
	    changes->not_kept > json_array_size(list) - matched + changes->unlisted)
		members_reject(error, CONTRADICTS "\"changes_not_kept\" does not fit the changes");
}

static void read_leaks(const json_t *record, struct leaks *leaks, struct error *error)
{
	const json_t *list = member_array(record, "leaked", IS_OBJECT, error);

	for (size_t i = 0; i < json_array_size(list); i++)
		LIST_ADD(leaks)->pid =
			(pid_t)member_count(json_array_get(list, i), "pid", INT32_MAX, error);
}

/* The members that no verdict depends on must still be there. */
static void check_details(const json_t *record, struct error *error)
{
	static const char *const numbers[] = {
		"seconds",	     "user_seconds",	  "system_seconds",
		"peak_memory_bytes", "attempts_unrouted", "doors_unlisted",
	};

	member_array(record, "command", IS_STRING, error);
	member_array(record, "env", IS_STRING, error);
	member_array(record, "fallbacks", IS_STRING, error);
	member_array(record, "doors", IS_OBJECT, error);
	member_text_or_null(record, "workspace", error);
	member_text_or_null(record, "workspace_mode", error);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		member_get(record, numbers[i], IS_NUMBER, error);
}

static struct verified verify_run(const json_t *record, struct error *error)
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

	const struct verified verified = { "run", verdict_name(outcome.verdict), outcome.exit_code,
					   outcome.verdict == VERDICT_PASSED };

	if (verified.passed && !outcome.attempts.names_watched)
		members_reject(error, CONTRADICTS "it passed, though nothing was watched");
	compare_claims(record, &verified, error);
	return verified;
}

static void read_stages(const json_t *record, struct suite *suite, struct error *error)
{
	const json_t *list = member_array(record, "stages", IS_OBJECT, error);

	for (size_t i = 0; i < json_array_size(list) && !error->what; i++) {
		const json_t *entry = json_array_get(list, i);
		const char *name = member_text(entry, "stage", error);

		check_format(entry, error);
		*LIST_ADD(&suite->stages) = (struct stage){
			.state = STAGE_ENDED,
			.result.exit_code = verify_run(entry, error).exit_code,
		};
		if (error->what && *name)
			error_context(error, "stage %s", name);
	}
}

static struct verified verify_stages(const json_t *record, struct error *error)
{
	AUTO_SUITE struct suite suite = { 0 };
	int stated = (int)member_count(record, "exit_code", STATUS_MAX, error);
	const char *failure = member_text_or_null(record, "error", error);
	size_t skipped = json_array_size(member_array(record, "skipped", IS_OBJECT, error));
	/* Older records lack it. */
	bool spare =
		json_object_get(record, "spare_shard") && member_bool(record, "spare_shard", error);

	read_stages(record, &suite, error);
	if (failure)
		error_set(&suite.error, 0, "%s", failure);
	/* A signal that came between two stages shows only in the exit status. */
	if (stated > SIGNALLED && stated < SIGNALLED + NSIG)
		suite.interrupted = stated - SIGNALLED;

	int code = suite_exit_code(&suite);

	if (code != stated)
		members_reject(error, CONTRADICTS "it says %d, but its stages give %d", stated,
			       code);
	if (!code && skipped)
		members_reject(error, CONTRADICTS "it skipped stages, though none failed");
	if (spare && (suite.stages.len || skipped))
		members_reject(error, CONTRADICTS "it is a spare shard, but has stages");
	if (!code && !suite.stages.len && !spare)
		members_reject(error, CONTRADICTS "it passed, though no stage ran");
	return (struct verified){ "stages", verdict_name(code ? VERDICT_FAILED : VERDICT_PASSED),
				  code, !code };
}

static void read_check(const json_t *entry, struct selftest *selftest, struct strv *listed,
		       struct error *error)
{
	const char *name = member_text(entry, "name", error);
	const char *in_jar = member_text_or_null(entry, "jar", error);
	const char *control = member_text_or_null(entry, "control", error);
	const char *stated = member_text(entry, "result", error);
	const struct observation *observation = selftest_find(selftest, name);

	if (!observation) {
		members_reject(error, "newer than this belljar, which has no check %s", name);
		return;
	}
	if (strv_has(listed, name))
		members_reject(error, CONTRADICTS "the check %s appears twice", name);
	strv_add(listed, name);
	if (in_jar)
		selftest_note(selftest, name, SIDE_JAR, in_jar);
	if (control)
		selftest_note(selftest, name, SIDE_CONTROL, control);

	const char *result = result_name(selftest_result(selftest, observation));

	if (!streq(stated, result))
		members_reject(error,
			       CONTRADICTS "the check %s says %s, but its observations give %s",
			       name, stated, result);
}

/* A record that names no seal is from before the filter seal's checks, and their conditions. */
static void read_conditions(const json_t *record, struct selftest *selftest, struct error *error)
{
	const json_t *conditions = member_get(record, "conditions", IS_OBJECT, error);
	bool is_older = !json_object_get(record, "seal");
	enum seal_mode seal =
		is_older ? SEAL_NAMESPACES
			 : choice_of("seal", member_text(record, "seal", error), error);

	if (seal == SEAL_AUTO)
		members_reject(error, "malformed: auto is no seal");
	selftest_init(selftest, seal);
	for (const struct condition_row *row = conditions_table; row->name; row++) {
		if (is_older && !(row->condition & CONDITIONS_OF_HOST))
			continue;
		selftest->conditions &= ~row->condition;
		if (member_bool(conditions, row->name, error))
			selftest->conditions |= row->condition;
	}
	if (seal == SEAL_NAMESPACES && (CONDITIONS_GRANTED & ~HAS_ADDRESS6 & ~selftest->conditions))
		members_reject(error, CONTRADICTS "with namespaces, the lab lacks nothing");
}

static struct verified verify_selftest(const json_t *record, struct error *error)
{
	const json_t *checks = member_array(record, "checks", IS_OBJECT, error);
	AUTO_SELFTEST struct selftest selftest;
	AUTO_STRV struct strv listed = { 0 };

	read_conditions(record, &selftest, error);
	member_text(record, "selftest", error);
	read_error(record, "error", &selftest.error, error);
	for (size_t i = 0; i < json_array_size(checks) && !error->what; i++)
		read_check(json_array_get(checks, i), &selftest, &listed, error);
	FOR_EACH(observation, &selftest)
		if (!strv_has(&listed, observation->check->name))
			members_reject(error, "incomplete: the check %s is missing",
				       observation->check->name);

	bool holds = selftest_holds(&selftest);
	const struct verified verified = { "selftest",
					   verdict_name(holds ? VERDICT_PASSED : VERDICT_FAILED),
					   !holds, holds };

	compare_claims(record, &verified, error);
	return verified;
}

int verify_record(const char *text, size_t len, struct verified *verified, struct error *error)
{
	json_auto_t *record = members_parse(text, len, error);

	if (!record)
		return -1;
	/* This comes first: in a newer format, no other field need mean what it does now. */
	check_format(record, error);
	if (json_object_get(record, "selftest") || json_object_get(record, "checks"))
		*verified = verify_selftest(record, error);
	else if (json_object_get(record, "stages") || json_object_get(record, "skipped"))
		*verified = verify_stages(record, error);
	else
		*verified = verify_run(record, error);
	return error->what ? -1 : 0;
}
