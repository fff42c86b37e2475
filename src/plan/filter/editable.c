/*
 * `pip install -e .` leaves the workspace's path in site-packages. Where that lies in the
 * workspace, the copy is mended. Any other cannot be, so PYTHONPATH names the copy first.
 */
#include <fcntl.h>
#include <glob.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "config/glob.h"
#include "plan/filter/fit.h"
#include "plan/system.h"

#define WHY "an editable install leads into the workspace"
#define FINDERS SYSTEM_OWN_FOLDER "/python"
#define FILE_MAX (1 << 20)

static void add_once(struct strv *paths, const char *path)
{
	if (!strv_has(paths, path))
		strv_add(paths, path);
}

/* A path file lists folders. setuptools may have it import a module that holds their names. */
static void read_file(struct plan *plan, const char *path, struct strv *paths)
{
	AUTO_FREE char *text = file_read(AT_FDCWD, path, FILE_MAX);

	if (!text || !strstr(text, plan->workspace))
		return;
	if (streq(strrchr(path, '.'), ".py")) {
		AUTO_FREE char *place = path_join(FINDERS, path_name(path));

		mounts_add(&plan->mounts, MOUNT_FILE, RANK_ROUTE, place, WHY)->text = TAKE(text);
		add_once(paths, FINDERS);
		return;
	}
	for (char *line, *rest = text; (line = strsep(&rest, "\r\n"));)
		if (path_below(line, plan->workspace) && !strchr(line, ':'))
			add_once(paths, line);
}

static void search(struct plan *plan, const char *prefix, const char *lib, struct strv *paths)
{
	static const char *const names[] = { "*.pth", "__editable__*finder.py" };
	AUTO_FREE char *escaped = glob_escape(prefix);

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		AUTO_FREE char *pattern = xasprintf("%s%s/*-packages/%s", escaped, lib, names[i]);
		glob_t found = { 0 };

		glob(pattern, 0, NULL, &found);
		for (size_t at = 0; at < found.gl_pathc; at++)
			read_file(plan, found.gl_pathv[at], paths);
		globfree(&found);
	}
}

void editable_add_paths(struct plan *plan)
{
	const struct mount *holder = mounts_holder(&plan->mounts, plan->workspace);
	const char *given = env_get(&plan->env, "PYTHONPATH");
	AUTO_STRV struct strv paths = { 0 };

	if (!holder || !holder->moves)
		return;
	search(plan, "/usr/local", "/lib/python*", &paths);
	FOR_EACH(use, &plan->toolchains)
		if (!path_below(use->path, plan->workspace))
			search(plan, use->path,
			       text_after(path_name(use->path), "python3.") ? "" : "/lib/python*",
			       &paths);
	if (!paths.len)
		return;

	AUTO_FREE char *list = strv_join(&paths, ":");
	AUTO_FREE char *value = given && *given ? xasprintf("%s:%s", given, list) : xstrdup(list);

	env_set(&plan->env, "PYTHONPATH", value, WHY);
	mounts_settle(&plan->mounts);
}
