/* The search for credentials among the files that a jar shows. See credentials-table.h. */
#pragma once

#include "plan/plan.h"

/* Walks the workspace, and appends the paths for credentials_withhold(). */
int credentials_search(struct plan *plan, struct strv *found, struct error *error);

/*
 * Keeps the secrets of the workspace, the system and the toolchains out of the jar, and protects
 * what runs outside it. The mounts must be settled, and are so no longer.
 */
int credentials_withhold(struct plan *plan, const struct strv *found, struct error *error);
