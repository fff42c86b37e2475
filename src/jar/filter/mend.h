/*
 * A copy lies at another path than its original, and some of its files name that path. The
 * supervisor mends them before the run, and takes the copy's path out of them afterwards. What
 * fails returns -1 and sets errno.
 */
#pragma once

#include "jar/host/trees.h"

/* Points links, virtualenvs and the like at the copy. */
int mend_copy(struct tree *tree);

/*
 * Finds the tree's top again in the run's @folder: unlike a mount, the command could rename or
 * delete it. A folder that has gone counts as emptied, and a file as unchanged. It fails if
 * something else has taken the place of a top that still exists, or is of another kind.
 */
int mend_top(struct tree *tree, int folder);

/* Undoes mend_copy(), also in each text file and link that will be carried out. */
int mend_back(struct tree *tree);
