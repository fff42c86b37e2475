/* What the command did to a tree. Its processes must be dead. */
#pragma once

#include "jar/host/tree/tree.h"
#include "outcome/outcome.h"

struct difference {
	char *path; /* below the tree's top */
	enum change_kind kind;
	struct stat st; /* in the jar; all zeroes if it was deleted */
	/* No news: only its times have changed, or it is a folder whose entries say it all. */
	bool minor;
	bool too_deep;	 /* a folder that was not entered */
	bool overridden; /* the jar did not show the host's file, which must stay as it is */
	bool carried;	 /* for the caller: it is to be made on the host too */
};

/* A folder comes before its entries, and a deletion before whatever takes its place. */
struct differences {
	struct difference *items;
	size_t len;
	bool partial; /* a folder was not read */
};

/* Whether anything is taken from this tree, or a change is to be named. */
static inline bool tree_is_compared(const struct tree *tree)
{
	return !tree->is_gone && (tree_is_workspace(tree) || tree->mount->kind == MOUNT_WRITE ||
				  tree_is_stand_in(tree));
}

void differences_clear(struct differences *differences);

/* If a part of the tree cannot be read, it lists the rest, returns -1 and sets errno. */
int tree_diff(const struct tree *tree, struct differences *differences);
