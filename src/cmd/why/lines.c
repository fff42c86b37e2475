#include "cmd/why/lines.h"

#include "base/path.h"
#include "base/say.h"
#include "base/text.h"

#define MANUAL "WHERE THE JAR DIFFERS in belljar(7)"

static const char *const setting_names[] = {
	[SUSPECT_VARIABLE] = "env",
	[SUSPECT_COPY] = "workspace-mode",
	[SUSPECT_WRITE] = "write",
	[SUSPECT_READ] = "read",
};

static const char *const deviations[DEVIATIONS] = {
	[DEVIATION_HOST_NAME] = "the jar has a host name of its own",
	[DEVIATION_UMASK] = "the umask in the jar is 022",
	[DEVIATION_OWNERS] = "other owners' files, including root's, seem to belong to nobody",
	[DEVIATION_READ_ONLY] = "writing to a system folder fails with EROFS, not EACCES",
	[DEVIATION_FOREIGN_ID] = "chown and its kin fail with EINVAL for any id but 1000",
	[DEVIATION_LOW_PORT] = "binding a port below 1024 succeeds",
	[DEVIATION_USER] = "the command has another user id (uid) than yours, and is never root",
	[DEVIATION_CAPABILITIES] = "the command has none of root's capabilities, and gets EPERM",
	[DEVIATION_HARD_LINK] =
		"a hard link from /tmp or a cache into the workspace fails with EXDEV",
	[DEVIATION_RENAME] = "some renames between mounts fail with EXDEV",
	[DEVIATION_INTERFACES] = "the only network interface is lo",
	[DEVIATION_SET_ID] = "set-uid programs such as sudo gain nothing",
	[DEVIATION_IO_URING] = "io_uring is refused, unless you pass --io-uring yes",
};

/* clang-format off */
static const struct {
	const char *setting, *before, *after;
} needs[] = {
	[NEED_PORT] = { "forward", "loopback port ", " refused it, and on the host a server listens there" },
	[NEED_SOCKET] = { "read", "it asked for the host's socket ", "" },
	[NEED_CREDENTIALS] = { "read", "it asked for ", ", which is withheld as it may hold credentials" },
	[NEED_DEVICE] = { "write", "it asked for the device ", "" },
	[NEED_WRITE] = { "write", "it tried to write to ", ", and under this seal that would last" },
};
/* clang-format on */

char *lines_path_word(const struct plan *plan, const char *path)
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
	return suspect->kind >= SUSPECT_WRITE ? lines_path_word(why->suspects.plan, suspect->text)
					      : text_shell_word(suspect->text);
}

static bool is_confirmed(const struct why *why)
{
	return why->result.end == SEARCH_FOUND || why->way.len;
}

/* Until the search has tried it read-only, nothing says that a path must be writable. */
static const char *setting_of(const struct why *why, const struct suspect *suspect)
{
	bool untested = suspect->kind == SUSPECT_WRITE && !is_confirmed(why);

	return setting_names[untested ? SUSPECT_READ : suspect->kind];
}

static void say_warnings(const struct why *why, const struct ids *suspects)
{
	FOR_EACH(id, suspects) {
		const struct suspect *suspect = &why->suspects.items[*id];
		AUTO_FREE char *word = value_word(why, suspect);

		if (suspect_looks_secret(suspect))
			say("warning: %s looks like a secret; see if a made-up value will do, as in --env %s=dummy",
			    word, word);
		FOR_EACH(entry, &why->suspects.plan->withheld)
			if (streq(entry->path, suspect->text))
				say("warning: %s may hold a secret; see if the tests can do without it",
				    word);
		if (suspect->kind == SUSPECT_WRITE && is_confirmed(why))
			say("warning: it fails with %s read-only, and with `write` its changes there will last",
			    word);
	}
}

static void add_setting(struct strv *flags, const char *name, const char *word, bool is_listed)
{
	if (is_listed)
		say("  %s = %s", name, word);
	strv_printf(flags, "--%s %s", name, word);
}

static void add_suspects(const struct why *why, const struct ids *suspects, bool are_listed,
			 struct strv *flags)
{
	FOR_EACH(id, suspects) {
		const struct suspect *suspect = &why->suspects.items[*id];
		AUTO_FREE char *word = value_word(why, suspect);

		if (suspect->kind != SUSPECT_DEVIATION)
			add_setting(flags, setting_of(why, suspect), word, are_listed);
	}
}

static void say_flags(const struct why *why, const struct strv *flags, bool are_listed)
{
	AUTO_FREE char *line = strv_join(flags, " ");

	if (flags->len && are_listed)
		say("add %s to [%s%s] in belljar.ini, or pass: %s",
		    flags->len == 1 ? "that" : "those", why->stage ? "stage " : "sandbox",
		    why->stage ?: "", line);
	else if (flags->len)
		say("  %s", line);
}

void lines_say_suspects(const struct why *why, const struct ids *suspects)
{
	AUTO_STRV struct strv flags = { 0 };
	bool are_listed = suspects->len <= LINES_MAX || is_confirmed(why);

	add_suspects(why, suspects, are_listed, &flags);
	say_flags(why, &flags, are_listed);
	say_warnings(why, suspects);
	FOR_EACH(id, suspects)
		if (why->suspects.items[*id].kind == SUSPECT_DEVIATION)
			say("  a difference of the jar undone: %s",
			    deviations[why->suspects.items[*id].deviation]);
	if (flags.len < suspects->len)
		say("no setting does that, so let the test allow for it; see " MANUAL);
}

static char *need_word(const struct why *why, const struct need *need)
{
	return need->kind == NEED_PORT ? xstrdup(need->text)
				       : lines_path_word(why->suspects.plan, need->text);
}

bool lines_say_needs(const struct why *why)
{
	AUTO_STRV struct strv flags = { 0 };
	const struct ids *found = why->result.end == SEARCH_FOUND ? &why->result.best : &why->way;

	if (!why->evidence.len)
		return false;
	say("the likely cause is what no trial gets:");
	FOR_EACH(need, &why->evidence) {
		AUTO_FREE char *word = need_word(why, need);

		say("  %s%s%s", needs[need->kind].before, word, needs[need->kind].after);
	}
	say("this was not tried, as it opens the jar:");
	add_suspects(why, found, true, &flags);
	FOR_EACH(need, &why->evidence) {
		AUTO_FREE char *word = need_word(why, need);

		/* Many tools look for credentials in passing, but few for a server. */
		if (need_is_service(need) || !evidence_has_service(&why->evidence))
			add_setting(&flags, needs[need->kind].setting, word, true);
	}
	say_flags(why, &flags, true);
	say_warnings(why, &why->way);
	return true;
}

bool lines_say_deviations(const struct why *why)
{
	if (!(why->evidence.met >> DEVIATIONS_UNDONE))
		return false;
	say("the cause may be a difference of the jar that it has met, and that no trial can undo:");
	for (enum deviation each = DEVIATIONS_UNDONE; each < DEVIATIONS; each++)
		if (why->evidence.met & 1U << each)
			say("  %s", deviations[each]);
	say("if so, let the test allow for it; see " MANUAL);
	return true;
}
