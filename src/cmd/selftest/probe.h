/* The probes: belljar runs itself as the command, in a jar and without one, and looks around. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct probe {
	const char *check;
	const char *group;
	/* Returns an observation, which is never a value from the caller's environment or files. */
	char *(*observe)(const char *target);
	const char *target; /* of several, with spaces, the first that the jar gets wrong decides */
};

/* Each ends in a row without a check. */
extern const struct probe local_probes[], network_probes[];

/*
 * Prints "CHECK OBSERVATION" for each probe of @group and then an empty line, waits for the end of
 * its input, and returns an exit status. As a @control it runs under a parent in init's place.
 * It must run in the lab alone.
 */
int probe_main(const char *group, bool control, struct error *error);

/* "reached" unless @result is negative; else "refused" or "error", and the name of errno. */
char *probe_describe(long result);
