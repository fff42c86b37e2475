#include "report/report.h"

#include <inttypes.h>
#include <search.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/say.h"
#include "base/text.h"
#include "report/advice.h"
#include "report/github.h"

#define LINES_MAX 10
#define ROWS_SHOWN 20
#define TESTS_SHOWN 5
#define BLAMED_SHOWN 50
#define WAIVED_SHOWN 3
#define PROGRAMS_SHOWN 6

/* A longer host does not widen its column. */
#define HOST_COLUMN_MAX 48

/*
 * Blocked attempts
 */

/* A row stands for entries that differ only in their test, and points at the first of them. */
struct attempt_rows {
	const struct attempt **items;
	size_t len;
};

static int compare_kinds(const void *left, const void *right)
{
	const struct attempt *a = left, *b = right;
	int order = a->waived - b->waived ?: (int)a->protocol - (int)b->protocol;

	order = order ?: a->port - b->port;
	order = order ?: strcmp(a->host, b->host);
	order = order ?: (int)a->programs.len - (int)b->programs.len;
	for (size_t i = 0; !order && i < a->programs.len; i++)
		order = strcmp(a->programs.items[i], b->programs.items[i]);
	return order;
}

static bool is_in_row(const struct attempt *attempt, const struct attempt *first)
{
	return !attempt->ignored && !compare_kinds(attempt, first);
}

static void free_nothing(void *attempt)
{
	(void)attempt;
}

static void find_rows(struct attempt_rows *rows, const struct attempts *attempts, bool waived)
{
	void *seen = NULL;

	FOR_EACH(attempt, attempts)
		if (!attempt->ignored && attempt->waived == waived &&
		    *(void **)xchecked(tsearch(attempt, &seen, compare_kinds)) == attempt)
			*LIST_ADD(rows) = attempt;
	tdestroy(seen, free_nothing);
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

static char *describe_count(const struct attempts *attempts, const struct attempt *first)
{
	uint64_t count = 0;

	FOR_EACH(attempt, attempts)
		count += is_in_row(attempt, first) ? attempt->count : 0;
	return count > 1 ? xasprintf("x%" PRIu64 "  ", count) : xstrdup("");
}

static void add_tests(struct strv *lines, const struct outcome *outcome,
		      const struct attempt *first)
{
	size_t tests = 0, shown = outcome->repeat_start ? BLAMED_SHOWN : TESTS_SHOWN;

	FOR_EACH(entry, &outcome->attempts) {
		if (!is_in_row(entry, first))
			continue;

		AUTO_FREE char *test = attempt_describe_test(entry);
		AUTO_FREE char *repeat = text_shell_line(&entry->repeat);

		if (!test || ++tests > shown)
			continue;
		strv_printf(lines, "       %s", test);
		if (*repeat)
			strv_printf(lines, "         to repeat it: %s -- %s", outcome->repeat_start,
				    repeat);
	}
	if (tests > shown)
		strv_printf(lines, "       and %zu more test%s", tests - shown,
			    text_plural(tests - shown));
}

static void add_rows(struct strv *lines, const struct outcome *outcome,
		     const struct attempt_rows *rows)
{
	const struct attempts *attempts = &outcome->attempts;
	size_t shown = MIN(rows->len, ROWS_SHOWN);
	size_t protocol_width = 0, target_width = 0, count_width = 0;
	AUTO_STRV struct strv targets = { 0 }, counts = { 0 };

	for (size_t i = 0; i < shown; i++) {
		strv_take(&targets, describe_target(rows->items[i]));
		strv_take(&counts, describe_count(attempts, rows->items[i]));
		protocol_width =
			MAX(protocol_width, strlen(protocol_name(rows->items[i]->protocol)));
		count_width = MAX(count_width, strlen(counts.items[i]));
		if (strlen(targets.items[i]) <= HOST_COLUMN_MAX)
			target_width = MAX(target_width, strlen(targets.items[i]));
	}
	for (size_t i = 0; i < shown; i++) {
		const struct attempt *first = rows->items[i];
		AUTO_FREE char *sender = describe_sender(first);

		strv_printf(lines, "  %-*s  %-*s  %-*s%s%s", (int)protocol_width,
			    protocol_name(first->protocol), (int)target_width, targets.items[i],
			    (int)count_width, counts.items[i], sender,
			    first->waived ? ", waived" : "");
		add_tests(lines, outcome, first);
	}
	if (rows->len > shown)
		strv_printf(lines, "  and %zu more, which --record FILE lists", rows->len - shown);
	if (attempts->unlisted)
		strv_printf(lines, "  and %" PRIu64 " unlisted: too many or too fast to tell apart",
			    attempts->unlisted);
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

static bool is_waived(const struct attempt *attempt)
{
	return attempt->waived && !attempt->ignored;
}

static size_t count_waived(const struct attempts *attempts)
{
	size_t count = 0;

	FOR_EACH(attempt, attempts)
		count += is_waived(attempt);
	return count;
}

static size_t drop_repeats(struct strv *texts)
{
	size_t kept = 0;

	strv_sort(texts);
	FOR_EACH(text, texts)
		if (kept && streq(texts->items[kept - 1], *text))
			free(*text);
		else
			texts->items[kept++] = *text;
	return texts->len = kept;
}

/* A baseline has hundreds, and they are no news. */
static void sum_up_waived(struct strv *lines, const struct attempts *attempts, size_t waived)
{
	AUTO_STRV struct strv hosts = { 0 }, tests = { 0 };
	AUTO_BUF struct buf line = { 0 };

	FOR_EACH(attempt, attempts) {
		if (is_waived(attempt))
			strv_add(&hosts, attempt->host);
		if (is_waived(attempt) && attempt->test)
			strv_add(&tests, attempt->test);
	}
	buf_printf(&line, "%zu non-loopback network attempts blocked and waived", waived);
	if (drop_repeats(&tests))
		buf_printf(&line, ", in %zu test%s", tests.len, text_plural(tests.len));
	strv_printf(lines, "%s; --record FILE lists them", line.data);
	buf_truncate(&line, 0);
	for (size_t i = 0, count = drop_repeats(&hosts); i < MIN(count, WAIVED_SHOWN); i++)
		buf_printf(&line, "%s %s", i ? "," : "  for", hosts.items[i]);
	if (hosts.len > WAIVED_SHOWN)
		buf_printf(&line, " and %zu more", hosts.len - WAIVED_SHOWN);
	strv_add(lines, line.data);
}

/* Fills @lines, and returns whether any attempt offends. */
static bool describe_attempts(const struct plan *plan, const struct outcome *outcome, bool quiet,
			      struct strv *lines)
{
	const struct attempts *attempts = &outcome->attempts;
	AUTO_FREE char *ending = describe_ending(plan, outcome);
	struct attempt_rows rows = { 0 };

	if (quiet && outcome->verdict != VERDICT_ATTEMPT)
		return false;
	find_rows(&rows, attempts, false);

	bool several = rows.len != 1;
	uint64_t offending = rows.len + attempts->unlisted;

	size_t waived = quiet ? 0 : count_waived(attempts);

	if (waived && waived <= WAIVED_SHOWN)
		find_rows(&rows, attempts, true);
	if (offending)
		strv_printf(lines, "%" PRIu64 " non-loopback network attempt%s blocked%s",
			    offending, text_plural(offending), ending);
	else if (rows.len)
		strv_printf(lines, "%zu non-loopback network attempt%s blocked and waived",
			    rows.len, text_plural(rows.len));
	add_rows(lines, outcome, &rows);
	free(rows.items);
	if (waived > WAIVED_SHOWN)
		sum_up_waived(lines, attempts, waived);
	if (offending && outcome->offers_blame)
		strv_add(lines, ADVICE_ON_BLAME);
	if (offending)
		advice_on_attempts(attempts, &plan->doors, several,
				   !outcome->ended || outcome->status != 0, lines);
	FOR_EACH(line, lines) {
		AUTO_FREE char *raw = *line;

		/* A line feed in a name would become a line of the annotation. */
		*line = text_printable(raw);
	}
	return offending;
}

void report_attempts(const struct plan *plan, const struct outcome *outcome, bool quiet)
{
	AUTO_STRV struct strv lines = { 0 };

	describe_attempts(plan, outcome, quiet, &lines);
	FOR_EACH(line, &lines)
		say("%s", *line);
	if (!quiet)
		say_unwatched(plan, &outcome->attempts);
}

void report_to_github(const struct plan *plan, const struct outcome *outcome, bool quiet)
{
	AUTO_STRV struct strv lines = { 0 };

	if (!github_is_listening() || !plan->settings ||
	    !describe_attempts(plan, outcome, quiet, &lines))
		return;

	AUTO_FREE char *message = strv_join(&lines, "\n");

	github_annotate(plan->settings->attempts == ATTEMPTS_WARN ? "warning" : "error",
			"Blocked network attempt", message);
}

/*
 * Changes and leaks
 */

static void report_changes(const struct changes *changes)
{
	uint64_t shown = 0;

	say("the command changed %" PRIu64 " path%s in the workspace, and fail-on dirty is set",
	    changes->not_kept, text_plural(changes->not_kept));
	FOR_EACH(change, changes) {
		if (change->kept || shown == LINES_MAX)
			continue;
		say("  %-8s  %s", change_kind_name(change->kind), change->path);
		shown++;
	}
	if (shown < changes->not_kept)
		say("  and %" PRIu64 " more, which --record FILE lists", changes->not_kept - shown);
	say("make it write to $TMPDIR, or name what it is meant to write with --keep GLOB or --write DIR");
}

static void report_leaks(const struct leaks *leaks)
{
	say("the command left %zu process%s running, and fail-on leak is set", leaks->len,
	    leaks->len == 1 ? "" : "es");
	for (size_t i = 0; i < leaks->len && i < LINES_MAX; i++)
		say("  %s (pid %d)", leaks->items[i].program, leaks->items[i].pid);
	if (leaks->len > LINES_MAX)
		say("  and %zu more, which --record FILE lists", leaks->len - LINES_MAX);
	say("belljar has ended them; make the tests stop what they start, or pass --fail-on ''");
}

/* One line, since a run that passes has it too. */
static void name_leaks(const struct leaks *leaks)
{
	AUTO_STRV struct strv programs = { 0 };

	FOR_EACH(leak, leaks) {
		if (strv_has(&programs, leak->program))
			continue;
		strv_add(&programs, programs.len < LINES_MAX ? leak->program : "others");
		if (programs.len > LINES_MAX)
			break;
	}

	AUTO_FREE char *list = strv_join(&programs, ", ");

	say("killed %zu process%s that the command left running (%s); make it wait for what it starts, or stop it",
	    leaks->len, leaks->len == 1 ? "" : "es", list);
}

/* Each program comes once, so that a pool of workers hides nothing. */
void report_running(const struct leaks *running)
{
	AUTO_STRV struct strv programs = { 0 }, entries = { 0 };
	size_t named = 0;

	FOR_EACH(first, running) {
		size_t count = 0;

		if (strv_has(&programs, first->program) || programs.len == LINES_MAX)
			continue;
		strv_add(&programs, first->program);
		FOR_EACH(process, running)
			count += streq(process->program, first->program);
		named += count;
		if (count > 1)
			strv_printf(&entries, "%s (pid %d and %zu more)", first->program,
				    first->pid, count - 1);
		else
			strv_printf(&entries, "%s (pid %d)", first->program, first->pid);
	}
	if (named < running->len)
		strv_printf(&entries, "and %zu more", running->len - named);

	AUTO_FREE char *list = strv_join(&entries, ", ");

	say("still running then: %s", list);
}

void report_run(const struct plan *plan, const struct outcome *outcome, bool quiet)
{
	const struct settings *settings = plan->settings;
	bool lists_leaks =
		(outcome->verdict == VERDICT_DIRTY || outcome->verdict == VERDICT_LEAK) &&
		(settings->fail_on & FAIL_ON_LEAK) && outcome->leaks.len;

	if (outcome->exec_error.what)
		say_error(&outcome->exec_error);
	if (!quiet && outcome->leaks.len && !lists_leaks)
		name_leaks(&outcome->leaks);
	if (!quiet)
		FOR_EACH(hint, &outcome->hints)
			say("%s", *hint);
	if (outcome->verdict == VERDICT_DIRTY)
		report_changes(&outcome->changes);
	if (lists_leaks)
		report_leaks(&outcome->leaks);
	if (outcome->timed_out)
		say("timed out after %gs, and ended the command; if it needs longer, raise --timeout",
		    (double)settings->timeout / SECOND);
	if (outcome->timed_out && outcome->running.len)
		report_running(&outcome->running);
	if (settings)
		report_attempts(plan, outcome, quiet);
	if (outcome->error.what)
		say_error(&outcome->error);
}
