/*
 * Noting the host's files that `keep` may overwrite, where no copy has noted them. An overlay does
 * not tell what a file held when it was lifted, and the host may have saved another since.
 */
#pragma once

#include "jar/host/tree/tree.h"

/* Fills tree->originals. What takes over a moment is left to a thread, beside the command. */
void inventory_start(struct tree *tree);

/* Stops that thread, if there is one, and makes the originals ready for use. */
void inventory_end(struct tree *tree);

/* Whether the host's workspace has anything that @glob matches. */
bool inventory_has_match(const struct plan *plan, int host, char *glob);
