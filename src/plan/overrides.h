/* Host files that the jar shows with another content, or not at all. The host's never change. */
#pragma once

#include "plan/mounts.h"

struct override {
	char *path; /* real but for its last name */
	char *text; /* the content in the jar; NULL for a file or folder that is left out */
	char *why;
	mode_t mode;	 /* of the host's entry, with its type; 0 if the host has none */
	bool withheld;	 /* the host's holds a secret */
	bool make_place; /* in a `write` path that lacks the file, an empty one is made to cover */
	bool vital;	 /* attempts would go unseen if the host's came back during the run */
};

/* By path, once overrides_settle() has run. */
struct overrides {
	struct override *items;
	size_t len;
};

void overrides_clear(struct overrides *overrides);

/* Takes @text, which may be NULL. The result is valid until the next one is added. */
struct override *overrides_add(struct overrides *overrides, const char *path, char *text,
			       const char *why);

/*
 * Sorts the list, and drops each entry that has no effect: where the settled @mounts do not show
 * the host's folder, where a mount lies at that very path (as after `read` of it), below a folder
 * that is left out, and the later of two for one path. A MOUNT_TEXT among the host's files moves
 * here.
 */
void overrides_settle(struct overrides *overrides, struct mounts *mounts);

/* The entry for @path, or for a folder above it, or NULL. */
const struct override *overrides_find(const struct overrides *overrides, const char *path);
