/* --help, made from the tables. */
#pragma once

#include "cmd/subcommand.h"

/* With @overview, lists the other subcommands too. Returns the exit status. */
int help_print(const struct subcommand *subcommand, bool overview);
