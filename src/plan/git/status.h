/*
 * Which paths `git status` would show. git itself is not asked: it would miss the .gitignore files
 * that the command wrote, and a repository can make it run programs.
 */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

/*
 * Set the first three members. It reads each file as it is first needed, and is quickest when asked
 * in the order of the paths. Those are absolute, and lie in the workspace.
 */
struct git_status {
	const char *workspace;
	/* If @own is not NULL, that folder of @slot has the jar's versions of the files. */
	const char *own;
	int slot;
	struct git_scope *scope; /* the folder of the last path */
};

#define AUTO_GIT_STATUS AUTO(git_status_clear)

/* Forgets what it has read. It can be used again. */
void git_status_clear(struct git_status *status);

/* Whether a rule matches, or the path lies in .git or in the cache of a common tool. */
bool git_status_ignores(struct git_status *status, const char *path, bool is_folder);

/* Whether the index has that file, or anything in that folder. */
bool git_status_tracks(struct git_status *status, const char *path, bool is_folder);

/* Whether a change there would show: the path is not ignored, or is tracked all the same. */
bool git_status_heeds(struct git_status *status, const char *path, bool is_folder);

/* Whether a repository or a .gitignore at the top decides about the last path. */
bool git_status_has_rules(const struct git_status *status);
