/* The table at the end of a suite. */
#include "report/suite.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/say.h"
#include "base/text.h"
#include "report/advice.h"

/* GitHub drops a step's whole summary past 1 MiB, and the step may write its own too. */
#define GITHUB_SUMMARY_MAX (512U << 10)

static char *describe_time(uint64_t time)
{
	uint64_t seconds = time / SECOND;

	if (seconds < 60)
		return xasprintf("%" PRIu64 ".%02" PRIu64 "s", seconds,
				 time % SECOND / (SECOND / 100));
	return xasprintf("%" PRIu64 "m%02" PRIu64 "s", seconds / 60, seconds % 60);
}

static char *describe_stage_time(const struct stage *stage)
{
	return stage->state == STAGE_ENDED ? describe_time(stage->result.wall_time) : xstrdup("-");
}

static char *describe_total(const struct suite *suite)
{
	struct suite_counts counts = suite_count(suite);
	AUTO_FREE char *time = describe_time(suite->wall_time);
	struct buf text = { 0 };

	buf_printf(&text, "%zu passed", counts.passed);
	if (counts.failed)
		buf_printf(&text, ", %zu failed", counts.failed);
	if (counts.skipped)
		buf_printf(&text, ", %zu skipped", counts.skipped);
	buf_printf(&text, " in %s", time);
	return buf_take(&text);
}

/* The bytes of @text that take no column of their own. */
static int continuation_bytes(const char *text)
{
	int count = 0;

	for (; *text; text++)
		count += (*text & 0xc0) == 0x80;
	return count;
}

struct widths {
	int name, verdict;
};

static void say_row(struct widths widths, const char *name, const char *verdict, const char *time,
		    const char *remark)
{
	say("%-*s  %-*s  %7s%s%s", widths.name + continuation_bytes(name), name, widths.verdict,
	    verdict, time, *remark ? "  " : "", remark);
}

static bool is_listed(const struct suite *suite, const struct stage *stage)
{
	if (suite->quiet)
		return stage->state == STAGE_ENDED && !stage_passed(stage);
	return stage->state != STAGE_UNCHOSEN;
}

/* A `keep` of [sandbox] is no mistake as long as one stage has a use for it. */
static void say_unmatched_keeps(const struct suite *suite)
{
	AUTO(keeps_clear) struct keeps keeps = { 0 };

	FOR_EACH(stage, &suite->stages)
		FOR_EACH(keep, &stage->result.keeps)
			keeps_note(&keeps, keep->glob, keep->matched);

	AUTO_FREE char *line = keeps_describe(&keeps);

	if (line)
		say("%s", line);
}

void summary_say(const struct suite *suite)
{
	struct widths widths = { strlen("stage"), strlen("verdict") };
	AUTO_FREE char *total = describe_total(suite);

	if (!suite->quiet)
		say_unmatched_keeps(suite);
	if (suite->quiet && !suite_count(suite).failed)
		return;
	FOR_EACH(stage, &suite->stages) {
		const char *name = stage->section->name;

		if (!is_listed(suite, stage))
			continue;
		widths.name = MAX(widths.name, (int)strlen(name) - continuation_bytes(name));
		widths.verdict = MAX(widths.verdict, (int)strlen(stage_verdict_name(stage)));
	}
	say_row(widths, "stage", "verdict", "time", "findings");
	FOR_EACH(stage, &suite->stages) {
		if (!is_listed(suite, stage))
			continue;

		AUTO_FREE char *time = describe_stage_time(stage);
		AUTO_FREE char *remark = suite_remark(suite, stage);

		say_row(widths, stage->section->name, stage_verdict_name(stage), time, remark);
	}
	say("%s", total);
}

/* Markdown takes a backslash before any punctuation; these would start markup or a link. */
static void add_cell(struct buf *out, const char *text)
{
	buf_add_char(out, ' ');
	buf_add_escaped(out, text, "\\`*_~[]<>|&$:@#!");
	buf_add_text(out, " |");
}

static void add_markdown_row(struct buf *out, const struct suite *suite, const struct stage *stage)
{
	AUTO_FREE char *time = describe_stage_time(stage);
	AUTO_FREE char *remark = suite_remark(suite, stage);
	const char *stress = stage->state == STAGE_ENDED && !stage_passed(stage) ? "**" : "";

	buf_add_char(out, '|');
	add_cell(out, stage->section->name);
	buf_printf(out, " %s%s%s | %s |", stress, stage_verdict_name(stage), stress, time);
	add_cell(out, remark);
	buf_add_char(out, '\n');
}

int summary_to_github(const struct suite *suite, struct error *error)
{
	const char *path = getenv("GITHUB_STEP_SUMMARY");

	if (!path || !*path)
		return 0;

	AUTO_FREE char *total = describe_total(suite);
	AUTO_BUF struct buf text = { 0 };
	size_t left_out = 0;

	buf_printf(&text, "\n### belljar: %s\n\n", total);
	buf_add_text(&text, "| Stage | Verdict | Time | Findings |\n|---|---|--:|---|\n");
	FOR_EACH(stage, &suite->stages) {
		if (stage->state != STAGE_UNCHOSEN && text.len < GITHUB_SUMMARY_MAX)
			add_markdown_row(&text, suite, stage);
		else
			left_out += stage->state != STAGE_UNCHOSEN;
	}
	if (left_out)
		buf_printf(&text, "\nThe log lists %zu more.\n", left_out);

	AUTO_CLOSE int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOCTTY | O_CLOEXEC, 0666);

	if (fd < 0 || fd_write_all(fd, text.data, text.len) < 0)
		return error_set(error, errno, "cannot add to the step summary %s", path);
	return 0;
}
