/* The probes: belljar runs itself as the command, in a jar and without one, and looks around. */
#pragma once

#include <stdbool.h>

#include "cmd/selftest/lab.h"

/* This observation, and a datagram's text, asks the lab whether that has arrived. */
#define PROBE_SENT "sent? "

struct probe {
	const char *check;
	const char *group;
	/* Returns an observation, which is never a value from the caller's environment or files. */
	char *(*observe)(const char *target);
	/* Of several, with spaces, the first that goes wrong decides. They may name facts. */
	const char *target;
	unsigned int needs; /* beyond those of its check */
};

/* Each ends in a row without a check. */
extern const struct probe local_probes[], network_probes[], filter_probes[];

/*
 * Prints the name of @group, "CHECK OBSERVATION" for each of its probes and then an empty line. It
 * waits for the end of its input, and returns an exit status. As a @control it runs under a parent
 * in init's place.
 */
int probe_main(struct lab *lab, const char *group, bool control, struct error *error);

/* "reached" unless @result is negative; else "refused" or "error", and the name of errno. */
char *probe_describe(long result);
/* "refused" and the name of errno, whatever that is. */
char *probe_refusal(void);
/* "error" and the text of errno: the probe could not be made. */
char *probe_error(void);

/* Connects to a server of its own at that endpoint. */
char *probe_own_server(const char *endpoint);
