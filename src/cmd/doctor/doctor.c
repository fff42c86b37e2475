#include "cmd/doctor/diagnosis.h"

#include "base/json.h"
#include "base/say.h"
#include "base/text.h"
#include "cmd/foreground.h"
#include "cmd/print.h"
#include "cmd/subcommand.h"

static void add_line(struct buf *out, const char *health, const char *step, const char *text)
{
	AUTO_FREE char *printable = text_printable(text);

	buf_printf(out, "%-8s  %-10s  %s\n", health, step, printable);
}

static void write_text(struct buf *out, const struct checkup *checkup)
{
	AUTO_STRV struct strv untried = { 0 };

	FOR_EACH(diagnosis, checkup) {
		if (diagnosis->health == HEALTH_UNTRIED)
			strv_add(&untried, diagnosis->step);
		FOR_EACH(detail, &diagnosis->details)
			add_line(out, health_name(diagnosis->health), diagnosis->step, *detail);
		FOR_EACH(line, &diagnosis->remedy)
			add_line(out, "", "", *line);
	}

	AUTO_FREE char *steps = strv_join(&untried, ", ");

	if (untried.len)
		buf_printf(out, "%-8s  %s\n", health_name(HEALTH_UNTRIED), steps);
	buf_printf(out, "\n%s\n",
		   checkup_is_fit(checkup) ? "belljar runs here; `belljar selftest` proves the seal"
					   : "belljar cannot run here until what failed is mended");
}

static void write_json(struct json *json, const struct checkup *checkup)
{
	json_begin_object(json, NULL);
	json_int(json, "format", 1);
	json_bool(json, "ok", checkup_is_fit(checkup));
	json_begin_array(json, "steps");
	FOR_EACH(diagnosis, checkup) {
		json_begin_object(json, NULL);
		json_string(json, "name", diagnosis->step);
		json_string(json, "status", health_name(diagnosis->health));
		json_strings(json, "details", &diagnosis->details);
		json_strings(json, "remedy", &diagnosis->remedy);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
	buf_add_char(&json->out, '\n');
}

int cmd_doctor(const struct options *options)
{
	AUTO_SINGLE struct single single = SINGLE_INIT(options);
	AUTO_CHECKUP struct checkup checkup = { 0 };
	AUTO_JSON struct json json = { 0 };

	if (single_configure(&single, NULL) < 0)
		return say_error(&single.outcome.error);

	int interrupted = doctor_examine(&checkup, &single.settings, single.config.folder);

	if (interrupted)
		return 128 + interrupted;
	if (options->json)
		write_json(&json, &checkup);
	else
		write_text(&json.out, &checkup);
	return output_print(&json.out) ?: !checkup_is_fit(&checkup);
}
