/* Runs the probes in real jars, and again without, in a lab that nothing can leave. */
#pragma once

#include "cmd/selftest/evidence.h"
#include "config/settings.h"

/*
 * Fills @evidence, which has been started, whatever happens. Every jar gets the @settings. This
 * process, which has one thread, stays in the lab: open any file of the host's /tmp before.
 */
void selftest_run(const struct assignments *settings, struct evidence *evidence);
