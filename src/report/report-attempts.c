#include "report/report-attempts.h"

#include <inttypes.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "base/say.h"
#include "base/text.h"
#include "report/attempt-advice.h"

#define ROWS_SHOWN 20
#define TESTS_SHOWN 5
#define PROGRAMS_SHOWN 6

/* A longer host does not widen its column. */
#define HOST_COLUMN_MAX 48

/* Entries that differ only in their test. */
struct row {
	const struct attempt **entries;
	size_t len;
	uint64_t count;
};

struct report {
	const struct attempt **sorted;
	struct {
		struct row *items; /* in the order of their first attempt, the waived ones last */
		size_t len;
	} rows;
	size_t offending_rows;
	struct strv lines;
};

static void report_clear(struct report *report)
{
	free(report->sorted);
	free(report->rows.items);
	strv_clear(&report->lines);
}

static int compare_kinds(const struct attempt *a, const struct attempt *b)
{
	int order = a->waived - b->waived ?: (int)a->protocol - (int)b->protocol;

	order = order ?: a->port - b->port;
	order = order ?: strcmp(a->host, b->host);
	order = order ?: (int)a->programs.len - (int)b->programs.len;
	for (size_t i = 0; !order && i < a->programs.len; i++)
		order = strcmp(a->programs.items[i], b->programs.items[i]);
	return order;
}

static int compare_places(const struct attempt *a, const struct attempt *b)
{
	return (a > b) - (a < b);
}

static int compare_entries(const void *left, const void *right)
{
	const struct attempt *const *a = left, *const *b = right;

	return compare_kinds(*a, *b) ?: compare_places(*a, *b);
}

static int compare_rows(const void *left, const void *right)
{
	const struct attempt *a = ((const struct row *)left)->entries[0];
	const struct attempt *b = ((const struct row *)right)->entries[0];

	return a->waived - b->waived ?: compare_places(a, b);
}

static void make_rows(struct report *report, const struct attempts *attempts, bool with_waived)
{
	struct row *row = NULL;
	size_t len = 0;

	report->sorted = xcalloc(attempts->len, sizeof(const struct attempt *));
	FOR_EACH(attempt, attempts)
		if (!attempt->ignored && (with_waived || !attempt->waived))
			report->sorted[len++] = attempt;
	qsort(report->sorted, len, sizeof(const struct attempt *), compare_entries);
	for (const struct attempt **entry = report->sorted; entry < report->sorted + len; entry++) {
		if (!row || compare_kinds(row->entries[0], *entry)) {
			row = LIST_ADD(&report->rows);
			row->entries = entry;
			report->offending_rows += !(*entry)->waived;
		}
		row->len++;
		row->count += (*entry)->count;
	}
	if (row)
		qsort(report->rows.items, report->rows.len, sizeof(*row), compare_rows);
}

/* Escapes at once, as a line feed in a name would become a line of the annotation. */
static PRINTF(2, 3) void add_line(struct report *report, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);
	strv_take(&report->lines, text_printable(text));
}

static char *describe_ending(const struct plan *plan, const struct outcome *outcome)
{
	bool stopped =
		plan->settings->attempts == ATTEMPTS_STOP && attempts_offend(&outcome->attempts);

	if (outcome->timed_out)
		return xstrdup(" (the command timed out)");
	if (outcome->ended && WIFEXITED(outcome->status))
		return xasprintf(" (the command itself exited %d)", WEXITSTATUS(outcome->status));
	if (stopped)
		return xstrdup(" (the command was stopped there)");
	if (outcome->ended)
		return xasprintf(" (the command itself died of signal %d)",
				 WTERMSIG(outcome->status));
	return xstrdup("");
}

static void add_headline(struct report *report, const struct plan *plan,
			 const struct outcome *outcome)
{
	uint64_t count = report->offending_rows + outcome->attempts.unlisted;
	size_t waived = report->rows.len - report->offending_rows;
	AUTO_FREE char *ending = describe_ending(plan, outcome);

	if (!count)
		add_line(report, "%zu non-loopback network attempt%s blocked and waived", waived,
			 text_plural(waived));
	else
		add_line(report, "%" PRIu64 " non-loopback network attempt%s blocked%s", count,
			 text_plural(count), ending);
}

static char *describe_target(const struct attempt *attempt)
{
	/* A name may hold a colon without being an IPv6 address. */
	AUTO_FREE char *target = attempt->protocol == PROTOCOL_DNS
					 ? xstrdup(attempt->host)
					 : host_format(attempt->host, attempt->port);

	return text_printable(target);
}

static char *describe_sender(const struct attempt *attempt)
{
	const struct strv *programs = &attempt->programs;
	size_t skipped = programs->len > PROGRAMS_SHOWN ? programs->len - PROGRAMS_SHOWN + 1 : 0;
	AUTO_BUF struct buf text = { 0 };

	if (!attempt->pid)
		return xstrdup("(sender unknown)");
	for (size_t i = 0; i < programs->len; i++) {
		if (i == 1 && skipped) {
			buf_add_text(&text, " > ...");
			i += skipped;
		}
		buf_printf(&text, "%s%s", i ? " > " : "", programs->items[i]);
	}
	buf_printf(&text, " (pid %d)", attempt->pid);
	return buf_take(&text);
}

static void add_tests(struct report *report, const struct row *row)
{
	size_t tests = 0;

	for (size_t i = 0; i < row->len; i++) {
		const struct attempt *entry = row->entries[i];

		if ((!entry->test && !entry->candidates.len) || ++tests > TESTS_SHOWN)
			continue;

		AUTO_FREE char *candidates = strv_join(&entry->candidates, ", ");

		add_line(report, "       in %s%s", entry->test ?: "one of ", candidates);
	}
	if (tests > TESTS_SHOWN)
		add_line(report, "       and %zu more test%s", tests - TESTS_SHOWN,
			 text_plural(tests - TESTS_SHOWN));
}

struct columns {
	int protocol, target, count;
};

static char *describe_count(const struct row *row)
{
	return row->count > 1 ? xasprintf("x%" PRIu64 "  ", row->count) : xstrdup("");
}

static struct columns measure(const struct row *rows, size_t len)
{
	struct columns width = { 0 };

	for (size_t i = 0; i < len; i++) {
		const struct row *row = &rows[i];
		AUTO_FREE char *target = describe_target(row->entries[0]);
		AUTO_FREE char *count = describe_count(row);
		int protocol = (int)strlen(protocol_name(row->entries[0]->protocol));

		width.protocol = MAX(width.protocol, protocol);
		width.count = MAX(width.count, (int)strlen(count));
		if (strlen(target) <= HOST_COLUMN_MAX)
			width.target = MAX(width.target, (int)strlen(target));
	}
	return width;
}

static void add_rows(struct report *report)
{
	size_t shown = MIN(report->rows.len, ROWS_SHOWN);
	struct columns width = measure(report->rows.items, shown);

	for (size_t i = 0; i < shown; i++) {
		const struct row *row = &report->rows.items[i];
		const struct attempt *first = row->entries[0];
		AUTO_FREE char *target = describe_target(first);
		AUTO_FREE char *count = describe_count(row);
		AUTO_FREE char *sender = describe_sender(first);

		add_line(report, "  %-*s  %-*s  %-*s%s%s", width.protocol,
			 protocol_name(first->protocol), width.target, target, width.count, count,
			 sender, first->waived ? ", waived" : "");
		add_tests(report, row);
	}
	if (report->rows.len > shown)
		add_line(report, "  and %zu more, which --record FILE lists",
			 report->rows.len - shown);
}

static void add_advice(struct report *report, const struct doors *doors, bool failed)
{
	struct offenders offenders = { 0 };
	AUTO_STRV struct strv lines = { 0 };

	for (size_t i = 0; i < report->offending_rows; i++)
		*LIST_ADD(&offenders) = report->rows.items[i].entries[0];
	attempt_advice(&offenders, doors, failed, &lines);
	FOR_EACH(line, &lines)
		add_line(report, "%s", *line);
	free(offenders.items);
}

static void say_unwatched(const struct plan *plan, const struct attempts *attempts)
{
	if (!attempts->names_watched || attempts->addresses_watched)
		return;
	say("nftables is not available here (%s): attempts by address are blocked, but not named",
	    strerror(attempts->unwatched_cause));
	if (plan->blackhole.len)
		say("warning: without it, a blackhole refuses at once like any other address");
	if (attempts->unrouted)
		say("warning: %" PRIu64
		    " call%s found no route: attempts, or harmless route probes",
		    attempts->unrouted, text_plural(attempts->unrouted));
	say("to have them fail the run, use a kernel with nf_tables, nft_log and nfnetlink_log");
}

static void say_attempts(const struct plan *plan, const struct outcome *outcome, bool quiet)
{
	const struct attempts *attempts = &outcome->attempts;
	bool offending = attempts_offend(attempts);
	AUTO(report_clear) struct report report = { 0 };

	make_rows(&report, attempts, !quiet);
	if (!report.rows.len && !offending)
		return;

	add_headline(&report, plan, outcome);
	add_rows(&report);
	if (attempts->unlisted)
		add_line(&report, "  and %" PRIu64 " unlisted: too many or too fast to tell apart",
			 attempts->unlisted);
	if (offending)
		add_advice(&report, &plan->doors, !outcome->ended || outcome->status != 0);
	FOR_EACH(line, &report.lines)
		say("%s", *line);
	if (offending) {
		AUTO_FREE char *message = strv_join(&report.lines, "\n");

		say_annotation(plan->settings->attempts == ATTEMPTS_WARN ? "warning" : "error",
			       "Blocked network attempt", message);
	}
}

void report_attempts(const struct plan *plan, const struct outcome *outcome, bool quiet)
{
	if (!quiet || outcome->verdict == VERDICT_ATTEMPT)
		say_attempts(plan, outcome, quiet);
	if (!quiet)
		say_unwatched(plan, &outcome->attempts);
}
