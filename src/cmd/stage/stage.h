/* belljar stage, beyond its entry in cmd/subcommand.h. */
#pragma once

#include "cmd/run.h"
#include "report/suite.h"

/*
 * Runs each waiting stage after those that it needs, and fills in the results. @run has the options
 * and belljar.ini. With one job a stage has this process's descriptors and terminal.
 */
void stages_run(struct suite *suite, struct run *run, size_t jobs);

/* Takes over @error, a fault in the options, and reports it in the result files too. */
int cmd_stage_refuse(const struct options *options, struct error *error);
