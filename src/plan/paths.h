/* The paths that the user names: read, write, hide and keep. */
#pragma once

#include "plan/plan.h"

/* The absolute path that a value means, with `~` as the caller's home; NULL on failure. */
char *paths_expand(const struct value *value, struct error *error);

/* Adds the mounts for `read`, `write` and `hide`, and the globs of `keep`. */
int paths_add(struct plan *plan, struct error *error);
