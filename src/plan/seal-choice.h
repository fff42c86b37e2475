/* Which seal a run gets. */
#pragma once

#include "plan/plan.h"

/* Sets plan->seal, once the caller is known. It refuses what that seal cannot honour. */
int seal_choose(struct plan *plan, struct error *error);

/* Whether `seal auto` would take the filter seal in place of this plan's namespaces. */
bool seal_auto_would_help(const struct plan *plan);

/* The word of the setting and the record. NULL if the plan has not got that far. */
const char *seal_name(const struct plan *plan);
