#include "outcome/notice.h"

#include <unistd.h>

#include "base/buf.h"
#include "base/path.h"
#include "base/text.h"
#include "config/glob.h"

#define NAMES_MAX 5
#define FLAGS_MAX 8

void notices_add(struct notices *notices, struct notice notice)
{
	notice.path = notice.path ? xstrdup(notice.path) : NULL;
	notice.detail = notice.detail ? xstrdup(notice.detail) : NULL;
	*LIST_ADD(notices) = notice;
}

void notices_clear(struct notices *notices)
{
	FOR_EACH(notice, notices) {
		free(notice->path);
		free(notice->detail);
	}
	free(notices->items);
	*notices = (struct notices){ 0 };
}

char *notice_describe_disarmed(const struct notice *notice, const struct plan *plan)
{
	AUTO_FREE char *word =
		text_shell_word(path_below(notice->path, plan->base) ?: notice->path);

	return xasprintf(
		"the new %s would decide what runs outside the jar, and is now %s; to let the command make it, pass --write %s",
		word, path_name(notice->detail), word);
}

/* An option's path starts from @cwd. */
static const char *shorten(const char *path, const char *cwd)
{
	const char *rest = path_below(path, cwd) ?: path;

	return *rest ? rest : ".";
}

/* The flag for @discard, naming no more than @depth names below the workspace if it can. */
static char *make_flag(const struct notice *discard, const struct plan *plan, const char *cwd,
		       size_t depth)
{
	const char *below = path_below(discard->detail, plan->workspace);
	const char *end = below ?: strchr(discard->detail, '\0');

	for (size_t i = 0; *end && i < depth; i++)
		end = strchrnul(end + 1, '/');

	AUTO_FREE char *target = xstrndup(discard->detail, end - discard->detail);
	AUTO_FREE char *whole = path_join(target, "");
	const char *plain = shorten(whole, cwd);
	/* Without the dot, these would mean the home, or be refused as a slip. */
	const char *mark = !strpbrk(plain, "~,;#[*?\\") ? "" : *plain == '/' ? "/." : "./";
	AUTO_FREE char *path = xasprintf("%s%s", mark, plain);
	AUTO_FREE char *glob = glob_escape(path);
	AUTO_FREE char *word = text_shell_word(discard->kind == DISCARD_FILE ? glob : path);

	return xasprintf("--%s %s", discard->kind == DISCARD_FILE ? "keep" : "write", word);
}

/* Names each file if there are few; else the folders that hold them, as deep as fits. */
static char *make_flags(const struct notices *discards, const struct plan *plan, const char *cwd)
{
	static const size_t depths[] = { SIZE_MAX, 4, 3, 2, 1, 0 };
	AUTO_STRV struct strv flags = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(depths) && (!i || flags.len > FLAGS_MAX); i++) {
		strv_clear(&flags);
		FOR_EACH(discard, discards) {
			if (!discard->detail || flags.len > FLAGS_MAX)
				continue;

			AUTO_FREE char *flag = make_flag(discard, plan, cwd, depths[i]);

			if (!strv_has(&flags, flag))
				strv_take(&flags, TAKE(flag));
		}
	}
	return strv_join(&flags, " ");
}

char *discards_describe(const struct notices *discards, const struct plan *plan, const char *verb)
{
	AUTO_FREE char *cwd = getcwd(NULL, 0) ?: xstrdup(plan->workspace);
	AUTO_FREE char *flags = make_flags(discards, plan, cwd);
	bool one = discards->len == 1, all_inside = true;
	struct buf line = { 0 };

	for (size_t i = 0; i < discards->len; i++) {
		const struct notice *discard = &discards->items[i];

		all_inside = all_inside && path_below(discard->path, plan->workspace);
		if (i < NAMES_MAX)
			buf_printf(&line, "%s%s%s", i ? ", " : "", shorten(discard->path, cwd),
				   discard->kind == DISCARD_DELETION ? "'s deletion" : "");
	}
	if (discards->len > NAMES_MAX)
		buf_printf(&line, " and %zu more", discards->len - NAMES_MAX);
	buf_printf(&line, " %s thrown away with the jar; to keep %s, ", one ? "was" : "were",
		   one ? "it" : "them");
	if (!all_inside)
		buf_printf(&line, "name a path in the workspace and keep that%s",
			   *flags ? ", or " : "");
	if (*flags)
		buf_printf(&line, "%s %s", verb, flags);
	return buf_take(&line);
}
