#include "plan/git/git.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/git/git-config.h"

#define POINTER_MAX 8192

char *git_find_top(const char *start)
{
	AUTO_FREE char *folder = xstrdup(start);

	for (;;) {
		struct stat st;

		/* Anybody can plant a .git in a folder like /tmp. */
		if (stat(folder, &st) < 0 ||
		    (st.st_mode & (S_ISVTX | S_IWOTH)) == (S_ISVTX | S_IWOTH))
			return NULL;
		if (path_type(folder, ".git"))
			return TAKE(folder);
		if (streq(folder, "/"))
			return NULL;

		AUTO_FREE char *child = folder;

		folder = path_parent(child);
	}
}

/* The path that the file @name in @folder holds behind @prefix. */
static char *read_pointer(const char *folder, const char *name, const char *prefix)
{
	AUTO_FREE char *path = path_join(folder, name);
	AUTO_FREE char *content = file_read(AT_FDCWD, path, POINTER_MAX);

	if (!content || !text_after(content, prefix))
		return NULL;
	return path_join(folder, text_trim(content + strlen(prefix)));
}

static bool same_file(const char *a, const char *b)
{
	AUTO_FREE char *real_a = path_resolve(a, NULL);
	AUTO_FREE char *real_b = path_resolve(b, NULL);

	return real_a && real_b && streq(real_a, real_b);
}

static bool is_repository(const char *folder)
{
	return path_type(folder, "HEAD") == S_IFREG && path_type(folder, "objects") == S_IFDIR;
}

/* A submodule's repository names its work tree in core.worktree. */
static bool config_points_at(const char *repository, const char *top)
{
	AUTO_FREE char *path = path_join(repository, "config");
	AUTO_GIT_CONFIG struct git_config config = { 0 };

	git_config_load(&config, path);

	const char *value = git_config_get(&config, "core", "worktree");
	AUTO_FREE char *worktree = value ? path_join(repository, value) : NULL;

	return worktree && same_file(worktree, top);
}

char *git_find_linked(const char *top)
{
	AUTO_FREE char *own = read_pointer(top, ".git", "gitdir:");

	if (!own)
		return NULL;
	if (is_repository(own) && config_points_at(own, top))
		return TAKE(own);

	/*
	 * The repository is taken from where the worktree's folder really lies, never from its
	 * `commondir`: that folder could be inside the workspace, and so say anything.
	 */
	AUTO_FREE char *dot_git = path_join(top, ".git");
	AUTO_FREE char *back = read_pointer(own, "gitdir", "");
	AUTO_FREE char *common = path_join(own, "../..");
	AUTO_FREE char *parent = path_join(own, "..");
	AUTO_FREE char *worktrees = path_join(common, "worktrees");

	if (back && same_file(back, dot_git) && same_file(parent, worktrees) &&
	    is_repository(common))
		return TAKE(common);
	return NULL;
}

char *git_find_folder(const char *top)
{
	return read_pointer(top, ".git", "gitdir:") ?: path_join(top, ".git");
}

char *git_find_common(const char *folder)
{
	return read_pointer(folder, "commondir", "") ?: xstrdup(folder);
}
