/* What goes with the jar although the user would miss it. */
#pragma once

#include "jar/host/tree/diff.h"

/* How much is named besides reports. */
enum discards_extent {
	DISCARDS_REPORTS,
	DISCARDS_USUAL, /* what `git status` would show; without git, edits and snapshots */
	DISCARDS_ALL,	/* every change that is not ignored */
};

/* Each absolute path that the arguments or pytest's settings could mean. Most are no file. */
struct strv discards_find_named(const struct plan *plan);

/* Adds those of the workspace's @differences that are not carried. */
void discards_add_changes(struct notices *discards, const struct tree *workspace,
			  const struct differences *differences, const struct strv *named,
			  enum discards_extent extent);

/*
 * Whether the command wrote over, or deleted, a file of the workspace that git does not ignore, and
 * that stays as it was on the host. It counts even if the command then put the old content back.
 */
bool discards_rewrite_source(const struct tree *tree, const struct differences *differences);

/* Adds those of the @named files that the command wrote to a scratch folder of the jar's @root. */
void discards_add_scratch(struct notices *discards, const struct plan *plan, int root,
			  const struct strv *named);
