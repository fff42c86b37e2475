/* The paths that the user names: read, write, hide and keep. */
#pragma once

#include "plan/plan.h"

/* Adds the mounts for `read`, `write` and `hide`, and the globs of `keep`. */
int paths_add(struct plan *plan, struct error *error);

/* The last step of a plan: completes what is borrowed, and what is to be thrown away. */
void paths_finish(struct plan *plan);

/* Whether writes to this mount of `write` can be thrown away. A socket or a device is covered. */
bool paths_can_throw_away(const struct mount *mount);
