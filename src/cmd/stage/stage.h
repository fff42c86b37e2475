/* belljar stage, beyond its entry in cmd/subcommand.h. */
#pragma once

#include "cmd/options.h"

/* Takes over @error, a fault in the options, and reports it in the result files too. */
int cmd_stage_refuse(const struct options *options, struct error *error);
