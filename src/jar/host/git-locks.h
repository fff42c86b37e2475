/*
 * Of a protected config, git says only that it is busy. It then deletes the lock file that it would
 * have renamed, and that tells belljar which advice is true.
 */
#pragma once

#include "outcome/outcome.h"

struct git_locks {
	const char *config; /* the plan's; NULL if nothing is watched */
	int inotify, watch;
};

/* Watches the folder of @config, unless that is NULL. A refusal only costs the advice. */
void git_locks_watch(struct git_locks *locks, const char *config);

/*
 * Notes in @outcome what git has tried. Call it early: the kernel takes milliseconds to free a
 * watch, and clearing waits for that.
 */
void git_locks_stop(const struct git_locks *locks, struct outcome *outcome);
void git_locks_clear(struct git_locks *locks);
