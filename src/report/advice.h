/* What the user should know after a run, and what to do next. */
#pragma once

#include "outcome/outcome.h"
#include "plan/plan.h"

/*
 * Gives the judged @outcome its hints, and its errors their remedies. It looks at the host, so call
 * it where the jar was run. A second call does nothing.
 */
void advice_add(const struct plan *plan, struct outcome *outcome);
