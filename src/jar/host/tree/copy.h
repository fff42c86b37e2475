/* Copying a host path into the jar. */
#pragma once

#include "jar/host/tree/tree.h"

/*
 * Reads as the caller, and writes as the jar's user. On request, fills tree->originals.
 * It gives up with ECANCELED at @deadline, unless that is 0, or once a signal asks to end.
 */
int tree_copy(struct tree *tree, bool remember_originals, uint64_t deadline, struct error *error);
