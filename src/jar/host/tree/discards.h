/* What goes with the jar although the user would miss it, and the flags that would save it. */
#pragma once

#include "jar/host/tree/diff.h"

struct discard {
	char *path; /* absolute */
	bool deleted;
	char *target; /* what a flag must name: @path, a folder above it, or NULL if none does */
	bool needs_write; /* `keep` is not enough */
};

struct discards {
	struct discard *items;
	size_t len;
};

void discards_clear(struct discards *discards);

/* How much is named besides reports. */
enum discards_extent {
	DISCARDS_REPORTS,
	DISCARDS_USUAL, /* what `git status` would show; with no trace of git, edits and snapshots
			 */
	DISCARDS_ALL,	/* every change that is not ignored */
};

/* Adds those of the workspace's @differences that are not carried. @named is named_paths_find(). */
void discards_add_changes(struct discards *discards, const struct tree *workspace,
			  const struct differences *differences, const struct strv *named,
			  enum discards_extent extent);

/* Adds those of the @named files that the command wrote to a scratch folder of the jar's @root. */
void discards_add_scratch(struct discards *discards, const struct plan *plan, int root,
			  const struct strv *named);

/* One line to free, or NULL if there are none. The flags follow @advice. */
char *discards_describe(const struct discards *discards, const struct plan *plan,
			const char *advice);
