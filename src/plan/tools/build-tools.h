/*
 * Build tools that remember a test's result, and would replay it in place of the test. Each is
 * known by a file of the project, so a workspace gets the variables of its own tools only.
 */
#pragma once

#include "plan/plan.h"

/* Takes note of the entry @name of @folder, a real path in the workspace. */
void build_tools_notice(struct plan *plan, const char *folder, const char *name);

/* Sets up the tools that were noticed. The user's paths must be among the mounts. */
void build_tools_add(struct plan *plan);
