#include "report/report.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/say.h"
#include "base/text.h"
#include "report/report-attempts.h"

#define LINES_MAX 10

static void report_dirt(const struct changes *changes)
{
	uint64_t shown = 0;

	say("the command changed %" PRIu64 " path%s in the workspace, and fail-on dirty is set",
	    changes->dirt, text_plural(changes->dirt));
	FOR_EACH(change, changes) {
		if (change->kept || shown == LINES_MAX)
			continue;
		say("  %-8s  %s", change_kind_name(change->kind), change->path);
		shown++;
	}
	if (shown < changes->dirt)
		say("  and %" PRIu64 " more, which --record FILE lists", changes->dirt - shown);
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
		report_dirt(&outcome->changes);
	if (lists_leaks)
		report_leaks(&outcome->leaks);
	if (outcome->timed_out)
		say("timed out after %gs, and ended the command; if it needs longer, raise --timeout",
		    (double)settings->timeout / SECOND);
	if (settings)
		report_attempts(plan, outcome, quiet);
	if (outcome->error.what)
		say_error(&outcome->error);
}
