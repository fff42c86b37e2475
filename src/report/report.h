/* What belljar says at the end of a run. */
#pragma once

#include "outcome/outcome.h"
#include "plan/plan.h"

/* Says nothing of a clean run. With @quiet, only what decided the exit status. */
void report_run(const struct plan *plan, const struct outcome *outcome, bool quiet);

/* The part on blocked attempts. It leaves out what `ignore` names. */
void report_attempts(const struct plan *plan, const struct outcome *outcome, bool quiet);

/* The line on what a timeout has met still at work. */
void report_running(const struct leaks *running);

/* Under GitHub Actions, repeats that part as an annotation. A stage gets its own instead. */
void report_to_github(const struct plan *plan, const struct outcome *outcome, bool quiet);
