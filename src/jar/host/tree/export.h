/* Carrying differences out of the jar, to the host: for `keep`, and for a write-back. */
#pragma once

#include "jar/host/tree/diff.h"

/* A path that the host does not have as the jar had it. */
struct setback {
	char *path;  /* absolute */
	char *aside; /* where the jar's version is instead, or NULL */
	int code;    /* an errno value; 0 if the host's file is newer, and so stays */
};

struct setbacks {
	struct setback *items;
	size_t len;
};

void setbacks_clear(struct setbacks *setbacks);

/*
 * Makes the @differences that are `carried` on the host.
 *
 * No file is overwritten or deleted that somebody else has changed since the start. Each appears
 * whole or not at all, without set-id bits or attributes. Nothing is deleted until all else is
 * there, so a file that the command moved has one of its names whenever this is cut short. No link
 * on the host is followed.
 *
 * What `keep` makes is the caller's, under their umask. A write-back makes what a write through
 * an id-mapped mount would have made.
 */
void tree_export(const struct tree *tree, const struct differences *differences,
		 struct setbacks *setbacks);
