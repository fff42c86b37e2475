#include "report/suite.h"

#include "report/record.h"

void suite_clear(struct suite *suite)
{
	FOR_EACH(stage, &suite->stages) {
		free(stage->result.findings);
		free(stage->result.details);
		free(stage->result.record);
		keeps_clear(&stage->result.keeps);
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
		return xstrdup(stage->result.findings);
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
	json_begin_array(json, "stages");
	FOR_EACH(stage, &suite->stages)
		if (stage->state == STAGE_ENDED)
			json_raw(json, NULL, stage->result.record);
	json_end_array(json);
	json_begin_array(json, "skipped");
	FOR_EACH(stage, &suite->stages)
		if (stage->state == STAGE_WAITING)
			add_skipped(suite, stage, json);
	json_end_array(json);
	json_end_object(json);
}
