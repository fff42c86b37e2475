/*
 * The doorman's own side. It is belljar executed anew, since a forked copy would hold the caller's
 * variables and arguments all over its heap.
 */
#pragma once

#include "base/strv.h"
#include "plan/caller.h"

/* Its whole command line. */
#define PROXY_NAME "belljar-doors"

/* Serves the doors that the supervisor describes, and returns the exit status. */
int proxy_main(void);
