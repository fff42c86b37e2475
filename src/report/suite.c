#include "report/suite.h"

#include <inttypes.h>
#include <sys/wait.h>

#include "base/text.h"
#include "report/advice.h"
#include "report/record.h"

void suite_clear(struct suite *suite)
{
	FOR_EACH(stage, &suite->stages) {
		free(stage->findings);
		free(stage->details);
		free(stage->record);
		outcome_clear(&stage->result);
	}
	free(suite->stages.items);
	error_clear(&suite->error);
	*suite = (struct suite){ 0 };
}

bool stage_passed(const struct stage *stage)
{
	return stage->state == STAGE_ENDED && stage->result.verdict == VERDICT_PASSED;
}

const char *stage_verdict_name(const struct stage *stage)
{
	return stage->state == STAGE_ENDED ? verdict_name(stage->result.verdict) : "skipped";
}

const struct stage *suite_unmet_need(const struct suite *suite, const struct stage *stage)
{
	FOR_EACH(index, &stage->section->earlier)
		if (!stage_passed(&suite->stages.items[*index]))
			return &suite->stages.items[*index];
	return NULL;
}

char *suite_remark(const struct suite *suite, const struct stage *stage)
{
	const struct stage *need = suite_unmet_need(suite, stage);

	if (stage->state == STAGE_ENDED)
		return xstrdup(stage->findings);
	if (suite->interrupted)
		return xstrdup("the run was interrupted");
	if (suite->error.what)
		return xstrdup("belljar failed");
	if (need)
		return xasprintf("needs %s", need->section->name);
	return xstrdup("another stage failed; --keep-going runs it");
}

struct suite_counts suite_count(const struct suite *suite)
{
	struct suite_counts counts = { 0 };

	FOR_EACH(stage, &suite->stages) {
		counts.chosen += stage->state != STAGE_UNCHOSEN;
		counts.passed += stage_passed(stage);
		counts.failed += stage->state == STAGE_ENDED && !stage_passed(stage);
		counts.skipped += stage->state == STAGE_WAITING;
	}
	return counts;
}

int suite_exit_code(const struct suite *suite)
{
	if (suite->error.what)
		return EXIT_BELLJAR;
	FOR_EACH(stage, &suite->stages)
		if (stage->state == STAGE_ENDED && stage->result.exit_code)
			return stage->result.exit_code;
	/* A command may take a signal calmly and exit 0, but the suite has not passed. */
	return suite->interrupted ? 128 + suite->interrupted : 0;
}

static void add_skipped(const struct suite *suite, const struct stage *stage, struct json *json)
{
	AUTO_FREE char *reason = suite_remark(suite, stage);

	json_begin_object(json, NULL);
	json_string(json, "stage", stage->section->name);
	json_string(json, "reason", reason);
	json_end_object(json);
}

void suite_record(const struct suite *suite, struct json *json)
{
	AUTO_FREE char *error = suite->error.what ? error_describe(&suite->error) : NULL;

	json_begin_object(json, NULL);
	json_int(json, "format", RECORD_FORMAT);
	json_int(json, "exit_code", suite_exit_code(suite));
	json_seconds(json, "seconds", suite->wall_time);
	json_string(json, "error", error);
	json_bool(json, "spare_shard", suite->spare_shard);
	json_begin_array(json, "stages");
	FOR_EACH(stage, &suite->stages)
		if (stage->state == STAGE_ENDED)
			json_raw(json, NULL, stage->record);
	json_end_array(json);
	json_begin_array(json, "skipped");
	FOR_EACH(stage, &suite->stages)
		if (stage->state == STAGE_WAITING)
			add_skipped(suite, stage, json);
	json_end_array(json);
	json_end_object(json);
}

/*
 * A stage's outcome in few words, for a table of many
 */

#define DETAILS_MAX 100

struct findings {
	struct strv brief;
	struct strv details;
	size_t details_left_out;
};

static void add_detail(struct findings *findings, char *line)
{
	if (findings->details.len < DETAILS_MAX)
		strv_take(&findings->details, text_printable(line));
	else
		findings->details_left_out++;
	free(line);
}

static void add_both(struct findings *findings, char *text)
{
	strv_take(&findings->brief, text_printable(text));
	add_detail(findings, text);
}

static void add_ending(struct findings *findings, const struct outcome *outcome)
{
	const struct error *error = outcome->error.what ? &outcome->error : &outcome->exec_error;
	int status = outcome->status;

	if (error->what)
		add_both(findings, error_describe(error));
	else if (outcome->timed_out)
		add_both(findings, xstrdup("ran out of time"));
	else if (outcome->ended && WIFSIGNALED(status))
		add_both(findings, xasprintf("signal %d (%s)", WTERMSIG(status),
					     strsignal(WTERMSIG(status))));
	else if (outcome->ended && WEXITSTATUS(status))
		add_both(findings, xasprintf("exit %d", WEXITSTATUS(status)));
}

static void add_attempts(struct findings *findings, const struct outcome *outcome)
{
	const struct attempts *attempts = &outcome->attempts;
	AUTO_FREE char *first = NULL;
	uint64_t count = attempts->unlisted;

	FOR_EACH(attempt, attempts) {
		if (!attempt_offends(attempt))
			continue;

		AUTO_FREE char *target = host_format(attempt->host, attempt->port);
		AUTO_FREE char *programs = strv_join(&attempt->programs, " > ");
		AUTO_FREE char *test = attempt_describe_test(attempt);

		add_detail(findings, xasprintf("blocked: %s %s x%" PRIu64 "%s%s%s%s",
					       protocol_name(attempt->protocol), target,
					       attempt->count, *programs ? " by " : "", programs,
					       !test	      ? ""
					       : attempt->gap ? "; "
							      : " ",
					       test ?: ""));
		first = first ?: text_printable(target);
		count++;
	}
	if (outcome->offers_blame)
		add_detail(findings, xstrdup(ADVICE_ON_BLAME));
	if (count)
		strv_printf(&findings->brief, "%" PRIu64 " network attempt%s (%s%s)", count,
			    text_plural(count), first ?: "unlisted",
			    first && count > 1 ? ", ..." : "");
}

static void add_changes(struct findings *findings, const struct changes *changes)
{
	FOR_EACH(change, changes)
		if (!change->kept)
			add_detail(findings, xasprintf("%s: %s", change_kind_name(change->kind),
						       change->path));
	if (changes->not_kept)
		strv_printf(&findings->brief, "%" PRIu64 " changed path%s", changes->not_kept,
			    text_plural(changes->not_kept));
}

static void add_leaks(struct findings *findings, const struct leaks *leaks)
{
	FOR_EACH(leak, leaks)
		add_detail(findings,
			   xasprintf("left running: %s (pid %d)", leak->program, leak->pid));
	if (leaks->len)
		strv_printf(&findings->brief, "%zu process%s left running", leaks->len,
			    leaks->len == 1 ? "" : "es");
}

void stage_end(struct stage *stage, const struct settings *settings)
{
	const struct outcome *outcome = &stage->result;
	struct findings findings = { 0 };

	add_ending(&findings, outcome);
	FOR_EACH(process, &outcome->running)
		add_detail(&findings,
			   xasprintf("still running: %s (pid %d)", process->program, process->pid));
	add_attempts(&findings, outcome);
	/* Every build changes its workspace: that is a finding only for those who asked. */
	if (settings->fail_on & FAIL_ON_DIRTY)
		add_changes(&findings, &outcome->changes);
	add_leaks(&findings, &outcome->leaks);
	if (findings.details_left_out)
		strv_printf(&findings.details, "and %zu more", findings.details_left_out);

	stage->state = STAGE_ENDED;
	stage->findings = strv_join(&findings.brief, "; ");
	stage->details = strv_join(&findings.details, "\n");
	strv_clear(&findings.brief);
	strv_clear(&findings.details);
}
