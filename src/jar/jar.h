/* The one way to run a jar. */
#pragma once

#include "outcome/outcome.h"
#include "plan/plan.h"

/*
 * Runs the plan on descriptors 0 to 2 and fills @outcome, judged, whatever happens. No process
 * of the jar is left when it returns.
 *
 * It takes this process's signals for the command, and leaves them blocked so that the caller
 * gets to report. It also gives up standard input, standard output and the kept descriptors, where
 * they are pipes or sockets. For several runs, use `batch`. The caller has one thread.
 */
void jar_run(const struct plan *plan, struct outcome *outcome);
