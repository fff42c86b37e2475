/* --blame: finds by trials which tests made a run's attempts. */
#pragma once

#include "cmd/run.h"

/* Refuses options that do not go with --blame, or that need it. */
int blame_check(const struct options *options, struct error *error);

/*
 * After it. With --blame, gives each offending attempt of the outcome its test, or else the reason
 * why it has none. Without, notes whether that is worth offering.
 */
void blame_attempts(struct run *run);
