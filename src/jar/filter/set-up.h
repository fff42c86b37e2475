/* init's set-up under the filter seal. */
#pragma once

#include "jar/init/init.h"

int filter_set_up(struct init *init, struct error *error);

/* Fills the run's @folder with what has moved, and with links to what has not. */
int layout_fill(const struct jar *jar, int folder, struct error *error);

/* The Landlock ruleset that gives the command what the plan shows. Returns its descriptor. */
int grants_make(const struct plan *plan, int folder, struct error *error);
