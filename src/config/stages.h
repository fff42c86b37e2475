/* The names of stages, and what each needs. */
#pragma once

#include "config/config.h"

/* Fills `by_name` and each stage's `earlier`. Refuses a repeated or unknown name, and a cycle. */
int stages_link(struct config *config, struct error *error);
