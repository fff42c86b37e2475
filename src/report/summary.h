/* The table at the end of a suite. */
#pragma once

#include "cmd/stage/suite.h"

/* Says the table. A quiet suite lists only the stages that failed. */
void summary_say(const struct suite *suite);

/* Under GitHub Actions, appends the table to the step's summary. */
int summary_to_github(const struct suite *suite, struct error *error);
