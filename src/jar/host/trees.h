/* The writable trees of the jar's own that stand for paths of the host's. */
#pragma once

#include "jar/host/tree/tree.h"
#include "outcome/outcome.h"

struct trees {
	struct tree *items;
	size_t len;
	const struct plan *plan; /* NULL while nothing is held */
	const struct seal *seal;
	int host, root;	    /* the host's root, and the jar's */
	int64_t copied_out; /* by the wall clock */
	bool rewritten;	    /* see discards_rewrite_source(); noted only for a plan with caches */
};

void trees_clear(struct trees *trees);

/* Also makes each `write` folder that the host lacks. */
int trees_open(struct trees *trees, const struct jar *jar, struct error *error);

/*
 * Takes the tree of a JAR_TREE_MADE. Returns 1 if it is a copy, which is now filled. A signal or
 * @deadline fails that with ECANCELED. Errors, and the workspace's mode, go to @outcome.
 */
int trees_add(struct trees *trees, struct message *made, uint64_t deadline,
	      struct outcome *outcome);

/* The last step before the command starts. It takes @root. */
void trees_note_start(struct trees *trees, int root);
