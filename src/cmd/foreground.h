/* Former names, for cmd/doctor. */
#pragma once

#include "cmd/run.h"

#define single run
#define single_configure run_configure
#define AUTO_SINGLE AUTO_RUN
#define SINGLE_INIT RUN_INIT
