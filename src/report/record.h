/* The run record of belljar-record(5). */
#pragma once

#include "base/json.h"
#include "outcome/outcome.h"
#include "plan/plan.h"

#define RECORD_FORMAT 1

/* Adds the members of a run's record to an open object. @plan may be partly made. */
void record_add_run(struct json *json, const struct plan *plan, const struct outcome *outcome);

/* Adds @error as an object with its message and remedy, or null if nothing has failed. */
void record_add_error(struct json *json, const char *key, const struct error *error);
