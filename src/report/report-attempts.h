/* What belljar says about blocked network attempts. */
#pragma once

#include "outcome/outcome.h"
#include "plan/plan.h"

/* Leaves out what `ignore` names. With @quiet, speaks only if attempts decided the exit status. */
void report_attempts(const struct plan *plan, const struct outcome *outcome, bool quiet);
