/* What a `write` of a folder let the command make, and would later run outside the jar. */
#pragma once

#include "outcome/outcome.h"
#include "plan/plan.h"

/* Gives each new hook, git config and belljar.ini a name that nothing obeys, and says so. */
void set_aside_new_commands(const struct plan *plan, struct outcome *outcome);

/* The same where there is no outcome left to tell of it. */
void set_aside_and_say(const struct plan *plan);
