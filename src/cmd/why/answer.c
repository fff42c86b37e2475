#include "cmd/why/why.h"

#include <sys/wait.h>

#include "base/buf.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "plan/paths.h"
#include "report/report.h"

#define LINES_MAX 12

static const char *const setting_names[] = {
	[SUSPECT_VARIABLE] = "env",
	[SUSPECT_COPY] = "workspace-mode",
	[SUSPECT_WRITE] = "write",
	[SUSPECT_READ] = "read",
};

/* With ~ for the home, so that the line serves a whole team. */
static char *path_word(const struct plan *plan, const char *path)
{
	const char *in_home = plan->host_home ? path_below(path, plan->host_home) : NULL;

	/* An option starts from the current folder, and belljar.ini from its own. */
	if (streq(plan->base, plan->workspace) && *(path_below(path, plan->workspace) ?: ""))
		return text_shell_word(path_below(path, plan->workspace));
	if (!in_home)
		return text_shell_word(path);
	if (!*in_home)
		return xstrdup("~");

	AUTO_FREE char *word = text_shell_word(in_home);

	return xasprintf("~/%s", word);
}

static char *value_word(const struct why *why, const struct suspect *suspect)
{
	return suspect->kind >= SUSPECT_WRITE ? path_word(why->suspects.plan, suspect->text)
					      : text_shell_word(suspect->text);
}

/* Until the search has tried it read-only, nothing says that a path must be writable. */
static const char *setting_of(const struct why *why, const struct suspect *suspect)
{
	bool untested = suspect->kind == SUSPECT_WRITE && why->result.end != SEARCH_FOUND;

	return setting_names[untested ? SUSPECT_READ : suspect->kind];
}

static void say_warnings(const struct why *why)
{
	FOR_EACH(id, &why->result.best) {
		const struct suspect *suspect = &why->suspects.items[*id];
		AUTO_FREE char *word = value_word(why, suspect);

		if (suspect_looks_secret(suspect))
			say("warning: %s looks like a secret; see if a made-up value will do, as in --env %s=dummy",
			    word, word);
		FOR_EACH(entry, &why->suspects.plan->withheld)
			if (streq(entry->path, suspect->text))
				say("warning: %s may hold a secret; see if the tests can do without it",
				    word);
		if (suspect->kind == SUSPECT_WRITE && why->result.end == SEARCH_FOUND)
			say("warning: it fails with %s read-only, and with `write` its changes there will last",
			    word);
	}
}

static void say_settings(const struct why *why)
{
	const struct ids *best = &why->result.best;
	AUTO_BUF struct buf flags = { 0 };
	bool listed = best->len <= LINES_MAX || why->result.end == SEARCH_FOUND;

	FOR_EACH(id, best) {
		const struct suspect *suspect = &why->suspects.items[*id];
		AUTO_FREE char *word = value_word(why, suspect);

		if (listed)
			say("  %s = %s", setting_of(why, suspect), word);
		buf_printf(&flags, " --%s %s", setting_of(why, suspect), word);
	}
	if (listed)
		say("add %s to [%s%s] in belljar.ini, or pass:%s",
		    best->len == 1 ? "that" : "those", why->stage ? "stage " : "sandbox",
		    why->stage ?: "", flags.data);
	else
		say(" %s", flags.data);
	say_warnings(why);
}

static void say_found(const struct why *why)
{
	size_t count = why->result.best.len, runs = why->runs;

	if (count == 1)
		say("passes with this, and fails without it (%zu runs):", runs);
	else if (count == 2)
		say("passes with these two, and fails without either (%zu runs):", runs);
	else
		say("passes with these %zu, and fails without any one of them (%zu runs):", count,
		    runs);
	say_settings(why);
}

static void say_unfinished(const struct why *why)
{
	size_t count = why->result.best.len, runs = why->runs;
	bool capped = why->result.end == SEARCH_CAPPED;

	say("%s after %zu run%s, %s", capped ? "gave up" : "stopped", runs, text_plural(runs),
	    count ? "with no confirmed answer" : "before finding anything that makes it pass");
	if (count) {
		say("the best so far is %zu setting%s: it passed with that, but may need less:",
		    count, text_plural(count));
		say_settings(why);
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

/* Returns whether the network is the likely cause. */
static bool blame_network(const struct why *why)
{
	bool in_normal = attempts_offend(&why->normal.attempts);

	if (!in_normal && !attempts_offend(&why->open.attempts))
		return false;
	if (in_normal) {
		say("the likely cause is the network, which stays sealed in every trial:");
		report_attempts(why->suspects.plan, &why->normal, false);
		if (why->doors_shut)
			say("a host that your `allow` or `forward` names needs nothing more: only the trials lack it");
		return true;
	}
	/* The hosts' names would have come from the caller's variables and files. */
	say("the likely cause is the network: with your variables and files it makes blocked attempts");
	say("to see the hosts, run it with the --env or --read that names them; then pass --allow HOST or --forward HOST:PORT");
	return true;
}

static void say_untried(const struct suspects *suspects)
{
	const struct strv *untried = &suspects->untried;

	for (size_t i = 0; i < untried->len && i < LINES_MAX; i++) {
		AUTO_FREE char *word = path_word(suspects->plan, untried->items[i]);

		say("%s is too large to try in full; to try it yourself, pass --read", word);
	}
	if (untried->len > LINES_MAX)
		say("and so are %zu more", untried->len - LINES_MAX);
}

static void say_fails(const struct why *why)
{
	const struct outcome *open = why->open.wall_time ? &why->open : &why->normal;
	AUTO_FREE char *before = describe_failure(&why->normal);
	AUTO_FREE char *after = describe_failure(open);

	say("fails either way (%zu runs): in the normal jar (%s), and in the most open one (%s)",
	    why->runs, before, after);
	if (why->doors_shut)
		say("no trial had the doors of `allow` and `forward`, so a command that needs one cannot pass here");
	if (open->exec_error.what) {
		say_error(&open->exec_error);
		say("check its name, and that it runs outside the jar");
	} else if (!blame_network(why)) {
		say("check that it passes outside the jar. If it does, it needs what no trial gets:");
		say("  a service on this host (--forward PORT, or --read its socket)");
		say("  a store of credentials, or a path outside your home that nothing names (--read PATH)");
		say("  a terminal, standard input, or your own user id");
		say_untried(&why->suspects);
	}
}

void answer_say(const struct why *why)
{
	size_t runs = why->runs;

	switch (why->result.end) {
	case SEARCH_FOUND:
		say_found(why);
		break;
	case SEARCH_PASSES:
		say("already passes in the normal jar (%zu runs): it needs nothing more", runs);
		break;
	case SEARCH_FAILS:
		say_fails(why);
		break;
	case SEARCH_FLIPS:
		say("flips between equal runs (%zu runs): it both passed and failed with the same settings",
		    runs);
		say("no experiment can tell what it needs; make it steady%s, and ask again",
		    why->jobs > 1 ? " or leave out --jobs" : "");
		break;
	case SEARCH_CAPPED:
	case SEARCH_STOPPED:
		say_unfinished(why);
		break;
	}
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
