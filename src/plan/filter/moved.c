#include "plan/filter/moved.h"

#include <ctype.h>
#include <string.h>

#include "base/buf.h"
#include "base/text.h"

/* What stands before and after a path in a list, a command line, a script or a config file. */
#define DELIMITERS " \t\r\n:;,='\"`()[]{}<>|&"

/* Whether the path at @start moves. With @in_text, more than the path may follow. */
static bool moves(const struct plan *plan, const char *start, bool in_text)
{
	const struct mount *holder = NULL;

	if (text_after(start, plan->folder))
		return false;
	/* They are sorted, so the innermost comes last. */
	FOR_EACH(mount, &plan->mounts) {
		const char *rest = text_after(start, mount->path);

		if (rest && (mount->kind < MOUNT_FOLDER || mount->moves) &&
		    (!*rest || *rest == '/' || (in_text && strchr(DELIMITERS, *rest))))
			holder = mount;
	}
	return holder && holder->moves;
}

char *moved_path(const struct plan *plan, const char *path)
{
	return xasprintf("%s%s", moves(plan, path, false) ? plan->folder : "", path);
}

char *moved_word(const struct plan *plan, const char *word)
{
	size_t name = *word == '/' ? 0 : strcspn(word, DELIMITERS);

	if (name && word[name++] != '=')
		return xstrdup(word);

	AUTO_FREE char *path = moved_path(plan, word + name);

	return xasprintf("%.*s%s", (int)name, word, path);
}

static bool follows(const char *text, const char *at, const char *prefix)
{
	size_t len = strlen(prefix);

	return (size_t)(at - text) >= len && text_after(at - len, prefix);
}

static bool starts_path(const char *text, const char *at)
{
	if (at == text || strchr(DELIMITERS, at[-1]))
		return true;
	/* As in -I/src/include. */
	if (isalpha((unsigned char)at[-1]) && follows(text, at - 1, "-"))
		return at - 2 == text || strchr(DELIMITERS, at[-3]);
	return follows(text, at, "#!") || follows(text, at, "file://") ||
	       follows(text, at, "unix://") || follows(text, at, ":///");
}

char *moved_text(const struct plan *plan, const char *text)
{
	struct buf out = { 0 };

	for (const char *at = text; *at; at++) {
		if (*at == '/' && starts_path(text, at) && moves(plan, at, true))
			buf_add_text(&out, plan->folder);
		buf_add_char(&out, *at);
	}
	return buf_take(&out);
}

char *moved_back(const struct plan *plan, const char *text)
{
	AUTO_FREE char *prefix = xasprintf("%s/", plan->folder);
	struct buf out = { 0 };

	for (const char *at; (at = strstr(text, prefix)); text = at + strlen(plan->folder))
		buf_add(&out, text, at - text);
	buf_add_text(&out, text);
	return buf_take(&out);
}
