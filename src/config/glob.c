#include "config/glob.h"

#include <fnmatch.h>

#include "base/buf.h"
#include "base/text.h"
#include "config/config.h"

static bool is_guarded(const char *name)
{
	return strcasecmp(name, ".git") == 0 || strcasecmp(name, CONFIG_NAME) == 0 ||
	       strcasecmp(name, CONFIG_DOT_NAME) == 0;
}

static bool name_matches(const char *pattern, const char *name)
{
	return is_guarded(name) ? streq(pattern, name) : fnmatch(pattern, name, 0) == 0;
}

static bool glob_matches(const char *glob, const struct strv *names, bool or_below)
{
	AUTO_STRV struct strv patterns = { 0 };
	/* reached[i]: the patterns so far can stand for the first i names. */
	AUTO_FREE bool *reached = xcalloc(names->len + 1, sizeof(*reached));

	strv_split(&patterns, glob, '/');
	strv_add(&patterns, "**");
	reached[0] = true;
	FOR_EACH(pattern, &patterns) {
		if (or_below && reached[names->len])
			break;
		if (streq(*pattern, "**")) {
			for (size_t i = 0; i < names->len; i++)
				reached[i + 1] |= reached[i] && !is_guarded(names->items[i]);
			continue;
		}
		for (size_t i = names->len; i > 0; i--)
			reached[i] = reached[i - 1] && name_matches(*pattern, names->items[i - 1]);
		reached[0] = false;
	}
	return reached[names->len];
}

static bool any_matches(const struct strv *globs, const char *path, bool or_below)
{
	AUTO_STRV struct strv names = { 0 };

	if (globs->len)
		strv_split(&names, path, '/');
	FOR_EACH(glob, globs)
		if (glob_matches(*glob, &names, or_below))
			return true;
	return false;
}

bool globs_match(const struct strv *globs, const char *path)
{
	return any_matches(globs, path, false);
}

bool globs_reach(const struct strv *globs, const char *folder)
{
	return any_matches(globs, folder, true);
}

char *glob_escape(const char *path)
{
	struct buf glob = { 0 };

	buf_add_escaped(&glob, path, "*?[\\");
	return buf_take(&glob);
}
