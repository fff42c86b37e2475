/* Runs a command outside any jar, for the two subcommands that say so first. */
#pragma once

#include "outcome/outcome.h"

/*
 * Runs @argv with the caller's rights, network and environment, and returns its exit status, or
 * -1. Of @settings, only `timeout` and each `env NAME=VALUE` count. A signal that asks belljar to
 * end is passed on, and never gives status 0. @running gets what a timeout has met at work.
 */
int unsealed_run(char *const *argv, const struct settings *settings, struct leaks *running,
		 struct error *error);
