/* What a `write` of a folder let the command make, and would later run outside the jar. */
#pragma once

#include "outcome/outcome.h"
#include "plan/plan.h"

/* Gives each new hook, git config and belljar.ini a name that nothing obeys, and says so. */
void set_aside_new_commands(const struct plan *plan, struct outcome *outcome);

/* The same where there is no outcome left to tell of it. */
void set_aside_and_say(const struct plan *plan);

/*
 * Starts a process that does so if this one is killed, once the process of the pidfd @init has died
 * too. Returns its pid, 0 if the plan needs none, or -1.
 */
pid_t set_aside_start_deputy(const struct plan *plan, int init, struct error *error);

/* Takes what that returned. */
void set_aside_end_deputy(pid_t deputy);
