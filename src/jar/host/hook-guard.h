/* The process that disarms new hooks if the supervisor is killed. */
#pragma once

#include "plan/plan.h"

/*
 * Starts a process that disarms them if this one is killed, once the process of the pidfd @init has
 * died too. Returns its pid, 0 if the plan needs none, or -1.
 */
pid_t hook_guard_start(const struct plan *plan, int init, struct error *error);

/* Takes what that returned. */
void hook_guard_end(pid_t guard);
