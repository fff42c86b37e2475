#include "cmd/selftest/evidence.h"

#include <sys/utsname.h>

#include "base/text.h"
#include "report/record.h"

void evidence_init(struct evidence *evidence)
{
	*evidence = (struct evidence){ 0 };
	for (const struct check *check = checks_table; check->name; check++)
		LIST_ADD(evidence)->check = check;
}

void evidence_clear(struct evidence *evidence)
{
	FOR_EACH(sighting, evidence) {
		free(sighting->seen[SIDE_JAR]);
		free(sighting->seen[SIDE_CONTROL]);
	}
	free(evidence->items);
	error_clear(&evidence->error);
	strv_clear(&evidence->fallbacks);
	*evidence = (struct evidence){ 0 };
}

struct sighting *evidence_find(const struct evidence *evidence, const char *name)
{
	FOR_EACH(sighting, evidence)
		if (streq(sighting->check->name, name))
			return sighting;
	return NULL;
}

void evidence_note(struct evidence *evidence, const char *name, enum side side, const char *seen)
{
	struct sighting *sighting = evidence_find(evidence, name);

	if (!sighting || (side == SIDE_CONTROL && !sighting->check->control))
		return;

	AUTO_FREE char *earlier = sighting->seen[side];

	sighting->seen[side] = xstrdup(earlier && !streq(earlier, seen) ? "mixed" : seen);
}

enum result evidence_result(const struct evidence *evidence, const struct sighting *sighting)
{
	return check_judge(sighting->check, evidence->conditions, sighting->seen[SIDE_JAR],
			   sighting->seen[SIDE_CONTROL]);
}

size_t evidence_count(const struct evidence *evidence, enum result result)
{
	size_t count = 0;

	FOR_EACH(sighting, evidence)
		count += evidence_result(evidence, sighting) == result;
	return count;
}

bool evidence_holds(const struct evidence *evidence)
{
	return !evidence->error.what && !evidence_count(evidence, RESULT_FAILED);
}

static void add_checks(const struct evidence *evidence, struct json *json)
{
	json_begin_array(json, "checks");
	FOR_EACH(sighting, evidence) {
		json_begin_object(json, NULL);
		json_string(json, "name", sighting->check->name);
		json_string(json, "jar", sighting->seen[SIDE_JAR]);
		json_string(json, "control", sighting->seen[SIDE_CONTROL]);
		json_string(json, "result", result_name(evidence_result(evidence, sighting)));
		json_end_object(json);
	}
	json_end_array(json);
}

void evidence_record(const struct evidence *evidence, struct json *json)
{
	bool holds = evidence_holds(evidence);
	struct utsname system;

	json_begin_object(json, NULL);
	json_int(json, "format", RECORD_FORMAT);
	json_string(json, "selftest", BELLJAR_VERSION);
	json_string(json, "verdict", verdict_name(holds ? VERDICT_PASSED : VERDICT_FAILED));
	json_int(json, "exit_code", !holds);
	record_add_error(json, "error", &evidence->error);
	json_seconds(json, "seconds", evidence->wall_time);
	json_string(json, "kernel", uname(&system) == 0 ? system.release : NULL);
	json_begin_object(json, "conditions");
	for (const struct condition_row *row = conditions_table; row->name; row++)
		json_bool(json, row->name, evidence->conditions & row->condition);
	json_end_object(json);
	json_strings(json, "fallbacks", &evidence->fallbacks);
	add_checks(evidence, json);
	json_end_object(json);
}
