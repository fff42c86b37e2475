#include "plan/git/git-exclude.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/git/git.h"

#define EXCLUDE_MAX (4 << 20)

static bool is_written(const struct plan *plan, const char *path)
{
	const struct mount *holder = mounts_holder(&plan->mounts, path);

	return holder && holder->kind == MOUNT_WRITE;
}

static struct override *open_list(struct withholder *withholder, const char *path)
{
	struct overrides *overrides = &withholder->plan->overrides;

	FOR_EACH(override, overrides)
		if (streq(override->path, path))
			return override;
	if (!withholder_may_replace(withholder, path))
		return NULL;

	char *text = file_read(AT_FDCWD, path, EXCLUDE_MAX);

	if (!text && errno != ENOENT)
		return NULL;

	struct override *override = overrides_add(overrides, path, text ?: xstrdup(""),
						  "git passes over withheld files");

	override->make_place = true;
	return override;
}

static void add_line(struct override *list, const char *name)
{
	AUTO_FREE char *before = list->text;
	struct buf text = { 0 };

	buf_printf(&text, "%s\n/", before);
	for (; *name; name++) {
		if (strchr("\\*?[ ", *name))
			buf_add_char(&text, '\\');
		buf_add(&text, strchr("\r\n", *name) ? "?" : name, 1);
	}
	list->text = buf_take(&text);
}

static void exclude(struct withholder *withholder, const struct withheld *entry)
{
	const struct plan *plan = withholder->plan;
	AUTO_FREE char *parent = path_parent(entry->path);
	AUTO_FREE char *top = git_find_top(parent);

	if (!top)
		return;

	AUTO_FREE char *folder = git_find_folder(top);
	AUTO_FREE char *common = git_find_common(folder);
	AUTO_FREE char *named = path_join(common, "info/exclude");
	AUTO_FREE char *path = path_resolve(named, NULL);

	if (!path || !(is_written(plan, entry->path) || is_written(plan, path)))
		return;

	struct override *list = open_list(withholder, path);

	if (list && list->text)
		add_line(list, path_below(entry->path, top));
}

void git_exclude_withheld(struct withholder *withholder)
{
	const struct plan *plan = withholder->plan;

	FOR_EACH(entry, &plan->withheld)
		if (plan->guard.granted.len && path_below(entry->path, plan->workspace) &&
		    !strstr(entry->path, "/.git/"))
			exclude(withholder, entry);
}
