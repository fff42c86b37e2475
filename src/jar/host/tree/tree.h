/* A writable tree of the jar's own that stands for a path of the host's. */
#pragma once

#include "jar/host/tree/originals.h"
#include "jar/protocol.h"

/* Deeper folders are not entered: the cost of a path grows with its depth. */
#define TREE_DEPTH_MAX 256

struct tree {
	enum tree_kind kind;
	const struct plan *plan;
	const struct mount *mount;
	int slot; /* the folder that holds it, as tree_name(). Of an overlay that is the upper layer
		   */
	int host; /* the host's root */
	/* These two are for one that moves, as the command can rename or delete such a tree. */
	int top;      /* the folder as it was copied, or -1 */
	bool is_gone; /* nothing is left of it that could be taken */
	int64_t made; /* by the wall clock */
	/*
	 * Of a copy, all its entries. Of another tree, what the host had that may be carried
	 * out.
	 */
	struct originals originals;
};

void tree_clear(struct tree *tree);

const char *tree_name(const struct tree *tree);

static inline bool tree_is_workspace(const struct tree *tree)
{
	return plan_is_workspace(tree->plan, tree->mount);
}

/* Whether it is a copy of a read-only path, which the command can write to all the same. */
static inline bool tree_is_stand_in(const struct tree *tree)
{
	return tree->mount->kind == MOUNT_READ && tree->mount->moves;
}

bool tree_is_on_disk(const struct tree *tree);

/* Whether it is, and the errno @code says that there is no room. */
bool tree_lacks_disk_space(const struct tree *tree, int code);

/* Each @path lies below the tree's top, which is "". What fails returns -1 and sets errno. */

/* Whether another of the jar's mounts lies at @path. */
bool tree_is_covered(const struct tree *tree, const char *path);

/* What the jar shows in place of the host's @path or of a folder above it, or NULL. */
const struct override *tree_override(const struct tree *tree, const char *path);

/* Whether `write` or `keep` wants a change of @path on the host. */
bool tree_carries(const struct tree *tree, const char *path);

/*
 * Opens @path, which @st describes, in a tree whose processes are dead. It takes the read rights
 * that the command may have removed. Like the next, it follows no link, and gives O_PATH for
 * what is neither a file nor a folder.
 */
int tree_open(const struct tree *tree, const char *path, const struct stat *st);
int tree_open_on_host(const struct tree *tree, const char *path, const struct stat *st);

/* What the host has at @path now. If it has nothing, that is no failure, and the mode is 0. */
int tree_stat_on_host(const struct tree *tree, const char *path, struct stat *st);

/* Whether somebody has changed the host's @path, which is @st now, since the tree was made. */
bool tree_host_is_newer(const struct tree *tree, const char *path, const struct stat *st);

/* Whether the jar's @path, which is @st, and the host's, @on_host, have one kind and content. */
bool tree_equals_host(const struct tree *tree, const char *path, const struct stat *st,
		      const struct stat *on_host);

/*
 * Copies the host path into the jar: reads as the caller, and writes as the jar's user. On request,
 * fills tree->originals. It gives up with ECANCELED at @deadline, unless that is 0, or once a
 * signal asks to end.
 */
int tree_copy(struct tree *tree, bool remember_originals, uint64_t deadline, struct error *error);
