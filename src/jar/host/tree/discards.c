#include "jar/host/tree/discards.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "jar/host/tree/git-status.h"
#include "jar/host/tree/gitignore.h"

/* Ant, Maven and Gradle write their TEST-*.xml unasked. */
static bool is_report(const struct tree *workspace, const struct difference *file)
{
	const char *name = path_name(file->path);
	char head[1024] = "";

	if (!S_ISREG(file->st.st_mode) || fnmatch("*.xml", name, 0) || text_after(name, "TEST-"))
		return false;

	AUTO_CLOSE int fd = tree_open(workspace, file->path, &file->st);

	return read(fd, head, sizeof(head) - 1) > 0 &&
	       (strstr(head, "<testsuite") || strstr(head, "<coverage "));
}

static bool is_news(struct git_status *status, const struct gitignore *snapshots,
		    const struct difference *file, enum discards_extent extent)
{
	if (extent == DISCARDS_REPORTS)
		return false;
	switch (git_status_of(status, file)) {
	case GIT_TRACKED:
		return true;
	case GIT_UNTRACKED:
	case GIT_RULES_ONLY:
		return extent == DISCARDS_ALL || file->kind != CHANGE_DELETED;
	case GIT_UNKNOWN:
		/* Nothing tells a new source from a build's output here. */
		return extent == DISCARDS_ALL || file->kind == CHANGE_MODIFIED ||
		       (file->kind == CHANGE_CREATED &&
			gitignore_match(snapshots, file->path, false));
	default:
		return false;
	}
}

static bool holds_carried(const struct differences *differences, const struct difference *folder)
{
	for (const struct difference *entry = folder;
	     entry < differences->items + differences->len && path_below(entry->path, folder->path);
	     entry++)
		if (entry->carried)
			return true;
	return false;
}

/* What the user has named, if that is @path, or the folder of a report of which it is the front. */
static const char *find_named(const struct strv *named, const char *path, const char *top)
{
	FOR_EACH(name, named) {
		const char *rest = path_below(path, *name);

		if (rest && (!*rest || (streq(rest, "index.html") && !streq(*name, top))))
			return *name;
	}
	return NULL;
}

static void add_to_keep(struct discards *discards, const char *path)
{
	while (discards->len && path_below(discards->items[discards->len - 1].path, path)) {
		free(discards->items[--discards->len].path);
		free(discards->items[discards->len].target);
	}
	*LIST_ADD(discards) = (struct discard){ xstrdup(path), .target = xstrdup(path) };
}

/* harvest() has told of a link that `keep` refused, and of an override. */
static bool is_settled(const struct tree *workspace, const struct difference *change)
{
	if (change->carried || change->overridden || !*change->path)
		return true;
	if (S_ISDIR(change->st.st_mode))
		return change->kind != CHANGE_CREATED;
	return change->minor ||
	       (S_ISLNK(change->st.st_mode) && tree_carries(workspace, change->path));
}

void discards_add_changes(struct discards *discards, const struct tree *workspace,
			  const struct differences *differences, const struct strv *named,
			  enum discards_extent extent)
{
	AUTO(git_status_clear) struct git_status status = { workspace };
	AUTO(gitignore_clear) struct gitignore snapshots = { 0 };
	AUTO_FREE char *gone = NULL; /* the outermost of what is being deleted */
	const char *whole = NULL;    /* the last that the user named */

	gitignore_add_snapshots(&snapshots);
	FOR_EACH(change, differences) {
		AUTO_FREE char *path = path_join(workspace->mount->path, change->path);
		mode_t mode = change->st.st_mode;

		if (!mode && !(gone && path_below(path, gone))) {
			free(gone);
			gone = xstrdup(path);
		}
		if (is_settled(workspace, change) || (whole && path_below(path, whole)))
			continue;

		const char *name = mode ? find_named(named, path, workspace->mount->path) : NULL;

		if (name && !holds_carried(differences, change))
			add_to_keep(discards, whole = name);
		else if (!mode && is_news(&status, &snapshots, change, extent))
			*LIST_ADD(discards) =
				(struct discard){ xstrdup(path), true, path_parent(gone), true };
		else if ((S_ISREG(mode) || S_ISLNK(mode)) &&
			 (is_news(&status, &snapshots, change, extent) ||
			  is_report(workspace, change)))
			add_to_keep(discards, path);
	}
}

static bool has_content(int root, const char *folder, const char *name)
{
	AUTO_FREE char *path = path_join(folder, name);
	AUTO_CLOSE int fd = fd_open_below(root, path, O_PATH);
	struct stat st;

	return fd >= 0 && fstat(fd, &st) == 0 && S_ISREG(st.st_mode) && st.st_size;
}

static bool is_made_by_the_jar(const struct plan *plan, const char *path)
{
	FOR_EACH(mount, &plan->mounts)
		if (streq(mount->path, path))
			return true;
	return false;
}

void discards_add_scratch(struct discards *discards, const struct plan *plan, int root,
			  const struct strv *named)
{
	FOR_EACH(path, named) {
		const struct mount *holder = mounts_holder(&plan->mounts, *path);

		if (!holder || holder->kind != MOUNT_SCRATCH || plan_is_workspace(plan, holder) ||
		    is_made_by_the_jar(plan, *path))
			continue;

		bool is_file = has_content(root, *path, "");
		AUTO_FREE char *folder = is_file ? path_parent(*path) : xstrdup(*path);

		/* Nobody should be told to open their whole home. */
		if (is_file || has_content(root, *path, "index.html"))
			*LIST_ADD(discards) =
				(struct discard){ xstrdup(*path), false,
						  streq(folder, plan->home) ? NULL : TAKE(folder),
						  true };
	}
}
