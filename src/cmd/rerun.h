/* --watch. */
#pragma once

#include "cmd/options.h"

/*
 * Calls @once in a child, and in a new one after each edit. This process ends only by a signal, so
 * the function returns only with an @error.
 */
void rerun_on_edits(const struct options *options, int (*once)(const struct options *options),
		    struct error *error);
