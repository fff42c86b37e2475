/* Where the workspace is. */
#pragma once

#include "config/typos.h"
#include "plan/plan.h"

#define slips_check(plan, error) typos_check((plan)->settings, (plan)->workspace, error)
#define slips_list_absent(plan, lines) typos_list_absent((plan)->settings, lines)

/* Chooses plan->workspace and plan->cwd. @project is the folder of belljar.ini, or NULL. */
int workspace_choose(struct plan *plan, const char *project, struct error *error);

/* Whether a link in the workspace sends @path out of it. Such a path is not taken at its word. */
bool workspace_diverts(const struct plan *plan, const char *path);

/* Adds the workspace and its git repository. */
void workspace_add_mounts(struct plan *plan);
