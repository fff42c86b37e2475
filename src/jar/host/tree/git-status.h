/*
 * Which changes of the workspace `git status` would show. git itself is not asked: it would miss
 * the .gitignore files that the command wrote, and a repository can make it run programs.
 */
#pragma once

#include "jar/host/tree/diff.h"

/* Start from { workspace }. It is quickest when asked in the order of the paths. */
struct git_status {
	const struct tree *workspace;
	struct git_scope *scope; /* the folder of the last path */
};

void git_status_clear(struct git_status *status);

enum git_standing {
	GIT_IGNORED, /* also a tool's cache, and what lies in .git */
	GIT_UNTRACKED,
	GIT_TRACKED,
	GIT_RULES_ONLY, /* not ignored, in a copy of a checkout: a .gitignore, but no .git */
	GIT_UNKNOWN,	/* the workspace has neither */
};

enum git_standing git_status_of(struct git_status *status, const struct difference *file);
