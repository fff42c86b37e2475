/*
 * Which changes of the workspace `git status` would show. git itself is not asked: it would miss
 * the .gitignore files that the command wrote, and a repository can make it run programs.
 */
#pragma once

#include "jar/host/tree/diff.h"
#include "jar/host/tree/gitignore.h"

/* Start from { workspace }. It is quickest when asked in the order of the paths. */
struct git_status {
	const struct tree *workspace;
	struct git_scope *scope; /* the folder of the last path */
	struct gitignore snapshots;
};

void git_status_clear(struct git_status *status);

/*
 * A tool's cache counts as ignored. With neither .git nor .gitignore, only edits and snapshots
 * show. With @all, every change does that is not ignored.
 */
bool git_status_shows(struct git_status *status, const struct difference *file, bool all);
