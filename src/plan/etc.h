/* The files of /etc that the jar has its own version of: its user, its names, ssh's includes. */
#pragma once

#include "plan/plan.h"

/* Call it once all that is shown or hidden has been planned. */
void etc_add_mounts(struct plan *plan);
