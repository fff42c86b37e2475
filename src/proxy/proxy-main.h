/*
 * The doorman's own side. It is belljar executed anew, since a forked copy would hold the caller's
 * variables and arguments all over its heap.
 */
#pragma once

#include "base/strv.h"
#include "plan/caller.h"

/* Its whole command line. */
#define DOORMAN_NAME "belljar-doors"

/*
 * Must leave the process as the jar's user, with an empty /etc that it can write, and of the host
 * only those @folders that exist. The process is to die with @supervisor.
 */
typedef int doorman_confiner(const struct caller *caller, pid_t supervisor,
			     const struct strv *folders, struct error *error);

/* Serves the doors that the supervisor describes, and returns the exit status. */
int doorman_main(doorman_confiner *confine);
