/* Runs a suite's stages, each in a process and a jar of its own. */
#pragma once

#include "cmd/stage/suite.h"

/*
 * Runs each waiting stage after those that it needs, and fills in the results. With one job a
 * stage has this process's descriptors and terminal; with more, its output is captured. Like
 * jar_run(), it takes this process's signals and leaves them blocked.
 */
void suite_run(struct suite *suite);
