/*
 * Notices edits on the host: changes to those files of a workspace that `git status` would show.
 * It uses inotify, and where that has no room left, looks at the files again and again.
 */
#pragma once

#include "base/loop.h"
#include "base/strv.h"
#include "plan/git/gitignore.h"

struct watched_folder {
	int number; /* inotify's */
	const char *root;
	char *path;
};

/* Set the members up to `busy`, and keep the struct in place. */
struct edits {
	struct loop *loop;
	const struct strv *roots; /* real paths */
	/* Whether a run may write there. While `busy` is set, a change of that is no edit. */
	bool (*is_output)(void *data, const char *path);
	void (*edited)(void *data, const char *path);
	void *data;
	bool busy;

	int refusal; /* the errno with which inotify failed, ENOENT if a root has moved, or 0 */
	struct loop_watch inotify;
	struct loop_timer next_look;
	struct {
		struct watched_folder *items; /* by number */
		size_t len;
	} folders;
	struct gitignore scratch; /* what editors write beside a file */
	/* By the wall clock: older changes have been told, and older output is a run's. */
	uint64_t told_until, busy_until;
	uint64_t names; /* a sum over the files' names, at the last look; 0 before the first */
};

/* Starts to watch. What has changed after @since, by the wall clock, is told at once; with
 * UINT64_MAX, nothing is. */
void edits_open(struct edits *edits, uint64_t since);
void edits_close(struct edits *edits);

/* Deals with all that has happened so far, and then clears `busy`. */
void edits_end_busy(struct edits *edits);
