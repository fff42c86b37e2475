/* A command that runs outside any jar, for `belljar prepare`. */
#pragma once

#include "config/settings.h"

/*
 * Runs @argv with the caller's rights, network and environment, and returns its exit status, or
 * -1. Of @settings, only `timeout` and each `env NAME=VALUE` count. A signal that asks belljar to
 * end is passed on, and never gives status 0.
 */
int unsealed_run(char *const *argv, const struct settings *settings, struct error *error);
