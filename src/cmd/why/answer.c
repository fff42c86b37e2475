#include "cmd/why/why.h"

#include <sys/wait.h>

#include "base/say.h"
#include "base/text.h"
#include "cmd/why/lines.h"
#include "plan/paths.h"
#include "report/report.h"

#define TESTS_SHOWN 5

/* Names from the normal jar only: with the caller's variables, one might hold a value. */
static void say_changes(const struct why *why)
{
	const struct test_results *changed = &why->goal.changed;

	for (size_t i = 0; i < changed->len && i < TESTS_SHOWN; i++)
		say("%s is %s in the normal jar, but can be %s", changed->items[i]->name,
		    test_state_name(changed->items[i]->state),
		    test_state_name(test_results_state(&why->best.results, changed->items[i])));
	if (changed->len > TESTS_SHOWN)
		say("and so with %zu more", changed->len - TESTS_SHOWN);
	if (why->goal.has_more)
		say("the normal jar skips or lacks whole files of tests, or some of their cases");
}

/* Returns whether the network is the likely cause. */
static bool blame_network(const struct why *why, const struct trial *open)
{
	bool in_normal = attempts_offend(&why->normal.outcome.attempts);

	if (!in_normal && !attempts_offend(&open->outcome.attempts))
		return false;
	if (in_normal) {
		say("the likely cause is the network, which stays sealed in every trial:");
		report_attempts(why->suspects.plan, &why->normal.outcome, false);
		if (why->doors_shut)
			say("a host that your `allow` or `forward` names needs nothing more: only the trials lack it");
		return true;
	}
	/* The hosts' names would have come from the caller's variables and files. */
	say("the likely cause is the network: with your variables and files it makes blocked attempts");
	say("to see the hosts, run it with the --env or --read that names them; then pass --allow HOST or --forward HOST:PORT");
	return true;
}

/* Returns whether it has named any. */
static bool say_causes(const struct why *why, const struct trial *open)
{
	bool is_network = blame_network(why, open);

	/* Whoever calls out may well look for credentials first. */
	if (is_network && !evidence_has_service(&why->evidence))
		return true;

	bool has_needs = lines_say_needs(why);

	return (!is_network && lines_say_deviations(why)) || has_needs;
}

static void say_found(const struct why *why)
{
	size_t count = why->result.best.len, runs = why->trials.runs;
	bool changes = why->goal.has_more || why->goal.changed.len;
	bool skips = why->goal.has_more || tests_count(&why->goal.changed, TEST_SKIPPED);
	const char *with = !changes ? "passes" : skips ? "runs" : "changes";
	const char *without = !changes ? "fails" : skips ? "is skipped" : "does not";

	if (changes)
		say_changes(why);
	if (count == 1)
		say("%s with this, and %s without it (%zu runs):", with, without, runs);
	else if (count == 2)
		say("%s with these two, and %s without either (%zu runs):", with, without, runs);
	else
		say("%s with these %zu, and %s without any one of them (%zu runs):", with, count,
		    without, runs);
	lines_say_suspects(why, &why->result.best);
	if (!skips || why->best.outcome.verdict == VERDICT_PASSED)
		return;
	say("it then runs, but does not pass");
	say_causes(why, &why->best);
}

static void say_unfinished(const struct why *why)
{
	size_t count = why->result.best.len, runs = why->trials.runs;
	bool capped = why->result.end == SEARCH_CAPPED;

	say("%s after %zu run%s, %s", capped ? "gave up" : "stopped", runs, text_plural(runs),
	    count ? "with no confirmed answer" : "before finding anything that makes it pass");
	if (count) {
		say("the best so far is %zu setting%s: it passed with that, but may need less:",
		    count, text_plural(count));
		lines_say_suspects(why, &why->result.best);
	}
	if (capped)
		say("to search for longer, raise --max-trials");
}

static char *describe_failure(const struct outcome *outcome)
{
	if (outcome->verdict != VERDICT_FAILED)
		return xstrdup(verdict_name(outcome->verdict));
	if (WIFSIGNALED(outcome->status))
		return xasprintf("signal %d", WTERMSIG(outcome->status));
	return xasprintf("exit status %d", outcome->exit_code);
}

static void say_untried(const struct suspects *suspects)
{
	const struct strv *untried = &suspects->untried;

	for (size_t i = 0; i < untried->len && i < LINES_MAX; i++) {
		AUTO_FREE char *word = lines_path_word(suspects->plan, untried->items[i]);

		say("%s is too large to try in full; to try it yourself, pass --read", word);
	}
	if (untried->len > LINES_MAX)
		say("and so are %zu more", untried->len - LINES_MAX);
}

static void say_guesses(const char *expected)
{
	say("check that it %s outside the jar. If it does, it needs what no trial gets:", expected);
	say("  a terminal or standard input, or a service that it finds in some other way");
	say("  or what WHERE THE JAR DIFFERS in belljar(7) lists");
}

static void say_fails(const struct why *why)
{
	const struct outcome *normal = &why->normal.outcome;
	const struct outcome *open = why->open.outcome.wall_time ? &why->open.outcome : normal;
	AUTO_FREE char *before = describe_failure(normal);
	AUTO_FREE char *after = describe_failure(open);

	say("fails either way (%zu runs): in the normal jar (%s), and in the most open one (%s)",
	    why->trials.runs, before, after);
	if (why->doors_shut)
		say("no trial had the doors of `allow` and `forward`, so a command that needs one cannot pass here");
	if (open->exec_error.what) {
		say_error(&open->exec_error);
		say("check its name, and that it runs outside the jar");
		return;
	}
	if (!say_causes(why, &why->open))
		say_guesses("passes");
	say_untried(&why->suspects);
}

/* Returns whether the skips, if there are any, seem to be none of the jar's doing. */
static bool say_passes(const struct why *why)
{
	const struct test_results *results = &why->normal.results;
	size_t tests = tests_count(results, TEST_ABSENT), runs = why->trials.runs;
	size_t skips = tests_count(results, TEST_SKIPPED);

	if (results->len && !tests) {
		say("runs no test either way (%zu runs): in the normal jar, and in the most open one",
		    runs);
		if (!say_causes(why, &why->open))
			say_guesses("runs one");
		return false;
	}
	if (skips && (skips == tests || evidence_has_service(&why->evidence))) {
		say("skips %zu test%s either way (%zu runs): in the normal jar, and in the most open one",
		    skips, text_plural(skips), runs);
		if (!say_causes(why, &why->open))
			say_guesses("runs");
		say_untried(&why->suspects);
		return false;
	}
	say("already passes in the normal jar (%zu runs)%s", runs,
	    skips			 ? ", but skips tests"
	    : why->goal.normal && !tests ? ", but reports no test"
					 : ": it needs nothing more");
	if (skips)
		say("%zu of %zu %s skipped in every trial; `belljar compare` shows any that run outside",
		    skips, tests, skips == 1 ? "is" : "are");
	if (skips || tests == 1)
		lines_say_deviations(why);
	return true;
}

bool answer_say(const struct why *why)
{
	const struct outcome *normal = &why->normal.outcome;

	if (why->result.end == SEARCH_PASSES ||
	    (why->result.end == SEARCH_FAILS && normal->verdict == VERDICT_PASSED))
		return say_passes(why);
	if (why->result.end == SEARCH_FOUND) {
		say_found(why);
	} else if (why->result.end == SEARCH_FAILS) {
		say_fails(why);
	} else if (why->result.end == SEARCH_FLIPS) {
		say("flips between equal runs (%zu runs): it both passed and failed with the same settings",
		    why->trials.runs);
		say("no experiment can tell what it needs; make it steady%s, and ask again",
		    why->trials.jobs > 1 ? " or leave out --jobs" : "");
	} else {
		say_unfinished(why);
	}
	return why->result.end == SEARCH_FOUND;
}

void answer_announce(const struct why *why)
{
	const struct plan *plan = why->suspects.plan;

	say("trials will show the command your variables and files, but no well-known store of credentials");
	if (plan->withheld.len)
		say("the exception is what `belljar explain` lists as withheld, which they do try");
	say("their network stays sealed, and their output and writes are thrown away");
	FOR_EACH(mount, &plan->mounts)
		if (mount->kind == MOUNT_WRITE && !paths_can_throw_away(mount))
			say("no trial gets %s, as writes to it cannot be thrown away", mount->path);
}
