#include "cmd/stage/worker.h"

#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/say.h"
#include "batch/caller-state.h"
#include "jar/jar.h"
#include "plan/plan.h"
#include "report/findings.h"
#include "report/record.h"
#include "report/report.h"

/*
 * What goes over the channel. The texts follow it, each with its NUL. Up to the end come the globs
 * of `keep`, each behind a byte that says whether it has matched.
 */
struct result_header {
	enum verdict verdict;
	int exit_code;
	uint64_t wall_time;
	size_t texts_len;
};

struct run {
	const struct plan *plan;
	bool quiet;
	bool reported;
};

static char *render_record(const struct stage *stage, const struct plan *plan,
			   const struct outcome *outcome)
{
	struct json json = { 0 };

	json_begin_object(&json, NULL);
	json_string(&json, "stage", stage->section->name);
	record_add_run(&json, plan, outcome);
	json_end_object(&json);
	return buf_take(&json.out);
}

static void describe(const struct suite *suite, const struct stage *stage, const struct plan *plan,
		     const struct outcome *outcome, struct stage_result *result)
{
	findings_describe(plan->settings, outcome, result);
	result->record = suite->with_records ? render_record(stage, plan, outcome) : xstrdup("");
	FOR_EACH(keep, &outcome->keeps)
		keeps_note(&result->keeps, keep->glob, keep->matched);
}

static int send_result(int channel, const struct stage_result *result)
{
	const char *const texts[] = { result->findings, result->details, result->record };
	struct result_header header = { result->verdict, result->exit_code, result->wall_time };
	AUTO_BUF struct buf bytes = { 0 };

	buf_add(&bytes, &header, sizeof(header));
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		buf_add(&bytes, texts[i], strlen(texts[i]) + 1);
	FOR_EACH(keep, &result->keeps) {
		buf_add_char(&bytes, keep->matched ? '1' : '0');
		buf_add(&bytes, keep->glob, strlen(keep->glob) + 1);
	}
	header.texts_len = bytes.len - sizeof(header);
	memcpy(bytes.data, &header, sizeof(header));
	return fd_write_all(channel, bytes.data, bytes.len);
}

int worker_receive(int channel, struct stage *stage)
{
	struct stage_result *result = &stage->result;
	char **const texts[] = { &result->findings, &result->details, &result->record };
	AUTO_BUF struct buf bytes = { 0 };
	struct result_header header;

	if (fd_read_all(channel, SIZE_MAX, &bytes) < 0 || bytes.len < sizeof(header))
		return -1;
	memcpy(&header, bytes.data, sizeof(header));
	if (header.texts_len != bytes.len - sizeof(header))
		return -1;

	const char *text = bytes.data + sizeof(header);

	*result = (struct stage_result){ header.verdict, header.exit_code, header.wall_time };
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++, text += strlen(text) + 1)
		*texts[i] = xstrdup(text);
	for (; text < bytes.data + bytes.len; text += strlen(text) + 1)
		keeps_note(&result->keeps, text + 1, *text == '1');
	return 0;
}

void worker_stand_in(const struct suite *suite, struct stage *stage, struct outcome *outcome)
{
	const struct settings defaults = { 0 };
	const struct plan plan = { &defaults };

	outcome_judge(outcome, &defaults);
	describe(suite, stage, &plan, outcome, &stage->result);
}

/* The user should read why the stage failed before the shell opens. */
static bool report_before_shell(void *data, const struct outcome *outcome)
{
	struct run *run = data;
	bool has_terminal = caller_has_terminal();

	report_run(run->plan, outcome, run->quiet);
	run->reported = true;
	if (has_terminal)
		say("opening a shell in the stage's jar; `exit` ends it");
	else
		say("no shell opens, as --shell-on-failure needs a terminal");
	return has_terminal;
}

static int make_plan(const struct suite *suite, const struct stage *stage,
		     struct settings *settings, struct plan *plan, struct run *run,
		     struct error *error)
{
	const struct config *config = suite->config;
	const char *name = stage->section->name;
	AUTO_STRV struct strv argv = { 0 };

	if (config_settings(config, name, suite->options, settings, error) < 0 ||
	    config_command(config, name, stage->named ? suite->args : NULL, &argv, error) < 0 ||
	    config_enter(config, error) < 0)
		return -1;
	return plan_make(
		plan,
		&(struct invocation){
			settings, argv.items, config->folder, .list_changes = suite->with_records,
			.offer_shell = suite->shell_on_failure ? report_before_shell : NULL,
			.data = run },
		error);
}

static int run_stage(const struct suite *suite, const struct stage *stage, int channel)
{
	AUTO_SETTINGS struct settings settings = { 0 };
	AUTO_PLAN struct plan plan = { &settings };
	AUTO_OUTCOME struct outcome outcome = { 0 };
	AUTO(stage_result_clear) struct stage_result result = { 0 };
	struct run run = { &plan, suite->quiet };

	if (make_plan(suite, stage, &settings, &plan, &run, &outcome.error) < 0)
		outcome_judge(&outcome, &settings);
	else
		jar_run(&plan, &outcome);
	if (!run.reported)
		report_run(&plan, &outcome, suite->quiet);
	describe(suite, stage, &plan, &outcome, &result);
	return send_result(channel, &result);
}

void worker_main(const struct suite *suite, const struct stage *stage, int channel)
{
	_exit(run_stage(suite, stage, channel) < 0 ? EXIT_BELLJAR : 0);
}
