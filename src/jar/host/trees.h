/* The supervisor's part of the set-up: it builds the root for init, and fills the copies in it. */
#pragma once

#include "jar/host/tree/tree.h"
#include "outcome/outcome.h"

/* What harvest() has to look at after the run. */
struct trees {
	struct tree *items;
	size_t len;
	const struct plan *plan; /* NULL while nothing is held */
	int host, root;		 /* the host's root, and the jar's */
	int64_t harvested;	 /* by the wall clock */
};

void trees_clear(struct trees *trees);

/* Fails with ECANCELED if the run must end. Errors, and the workspace's mode, go to @outcome. */
int trees_build(struct trees *trees, struct builder *builder, struct outcome *outcome);
