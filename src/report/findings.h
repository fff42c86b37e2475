/* A run's outcome in few words, for a table of many runs. */
#pragma once

#include "cmd/stage/suite.h"

/* Fills all of @result but its record. */
void findings_describe(const struct settings *settings, const struct outcome *outcome,
		       struct stage_result *result);
