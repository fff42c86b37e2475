/* A walk through the files that count, for edits.c alone. */
#pragma once

#include "edits/edits.h"
#include "plan/git/status.h"

/* Set the members up to `since`. */
struct survey {
	struct edits *edits;
	struct git_status *git;
	void (*enter)(struct edits *edits, const char *root, const char *folder);
	uint64_t since; /* by the wall clock; with UINT64_MAX, no file is looked at */

	char *edited; /* the newest file that was edited after that; the caller frees it */
	uint64_t newest, names;
};

/* Whether a change of @path could be an edit at all. */
bool survey_counts(const struct edits *edits, struct git_status *git, const char *path,
		   bool is_folder);

/* Calls `enter` for @folder and for each below it, before it lists that. */
void survey_walk(struct survey *survey, const char *folder);
