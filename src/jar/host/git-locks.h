/*
 * Of a protected config, git says only that it is busy. It then deletes the lock file that it would
 * have renamed, and that tells belljar which advice is true.
 */
#pragma once

#include "plan/plan.h"

struct git_locks {
	const char *config; /* the plan's; NULL if nothing is watched */
	int inotify, watch;
};

/* Watches the folder of @config, unless that is NULL. Where the kernel refuses, there is no advice.
 */
void git_locks_watch(struct git_locks *locks, const char *config);

/* Call it early: the kernel takes milliseconds to free a watch, and clearing waits for that. */
void git_locks_stop(const struct git_locks *locks);
void git_locks_clear(struct git_locks *locks);

/* For a run that failed: appends a line if git tried to change a file that is read-only. */
void git_locks_add_hint(const struct git_locks *locks, const struct plan *plan, struct strv *hints);
