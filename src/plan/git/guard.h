/*
 * The files that decide what later runs outside the jar: belljar.ini, and git's configs and hooks.
 * A `write` of a folder that holds one does not open it; only a `write` of that very path does.
 */
#pragma once

#include "plan/git/repositories.h"

void guard_clear(struct guard *guard);

/* Whether an entry of the workspace with that name is a mark, for this and repositories_find(). */
bool guard_is_mark(const char *name);

/* Notes the paths that a `write` names. The mounts must be settled, and stay so. */
void guard_grant(struct plan *plan, const struct repositories *repositories);

/* Makes those that exist read-only, unless an override does. */
void guard_protect(struct plan *plan, const struct strv *marks,
		   const struct repositories *repositories, struct error *error);

/* Whether the command could make a new one. */
bool guard_is_needed(const struct plan *plan);

/* After the run: no mount can cover a path that does not exist, so this finds the new ones. */
int guard_find_new(const struct plan *plan, struct strv *paths, struct error *error);
