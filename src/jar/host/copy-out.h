/* What is taken from a tree at the end: the list of changes, `keep`, and write-backs. */
#pragma once

#include "jar/host/tree/diff.h"
#include "outcome/outcome.h"

#define CHANGES_MAX 10000

/* Whether there is anything to take from this tree. */
bool harvest_compares(const struct tree *tree);

/*
 * Finds the tree's @differences, and carries out those that are wanted. The jar's processes must be
 * dead. A failure goes to the outcome, and the rest is still done.
 */
void harvest(const struct tree *tree, bool list_changes, struct differences *differences,
	     struct outcome *outcome);
