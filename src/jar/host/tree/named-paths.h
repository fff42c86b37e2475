/* The files that the user has asked the command for, by their paths. */
#pragma once

#include "plan/plan.h"

#define SHELL_SEPARATORS " \t\r\n;&|()<>'\""

/* Each absolute path that the arguments or pytest's settings could mean. Most are no file. */
struct strv named_paths_find(const struct plan *plan);
