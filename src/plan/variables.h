/* Which variables the command gets. */
#pragma once

#include "plan/plan.h"

/* The allowlist and the fixed values. The plan's home and caller must be known. */
void variables_add_defaults(struct plan *plan);

/* Sets a tool's switch for working offline, unless a door leads out. */
void variables_set_offline(struct plan *plan, const char *name, const char *value);

/* What the `env` setting asks for, over whatever is there. */
void variables_add_settings(struct plan *plan);

/* Whether a name suggests that the value is a secret. */
bool variable_looks_secret(const char *name);
