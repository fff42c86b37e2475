/* Carrying differences out of the jar, to the host: for `keep`, and for a write-back. */
#pragma once

#include "jar/host/tree/diff.h"

/*
 * Makes the @differences that are `carried` on the host. A failure goes to @outcome, and the rest
 * is still done.
 *
 * No file is overwritten or deleted that somebody else has changed since the start. Each appears
 * whole or not at all, without set-id bits or attributes. Nothing is deleted until all else is
 * there, so a file that the command moved has one of its names whenever this is cut short. No link
 * on the host is followed.
 *
 * What `keep` makes is the caller's, under their umask. A write-back makes what a write through
 * an id-mapped mount would have made.
 */
void copy_out(const struct tree *tree, const struct differences *differences,
	      struct outcome *outcome);
