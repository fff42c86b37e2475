/* One process of the selftest: the probes of a group, in a jar or as their control. */
#pragma once

#include <sys/types.h>

#include "cmd/selftest/evidence.h"

/* What the trials of one side share. */
struct bench {
	const char *program;	    /* belljar itself */
	const struct strv *options; /* the user's, for every jar */
	const struct strv *envp;
	enum side side;
	int gate; /* each probe stays until this pipe is closed */
	struct evidence *evidence;
};

struct trial {
	const char *group;
	pid_t pid;
	int output;
	int log;      /* what it wrote to standard error */
	char *record; /* the path of the jar's record */
};

/* Each notes what it learns in the evidence, a failure to run too. Call all three, in order. */
void trial_start(struct trial *trial, const struct bench *bench, const char *group, size_t number);

/* Waits for the probes' observations. */
void trial_listen(struct trial *trial, const struct bench *bench);

/* Once the gate is closed: waits for the process, reads its record, and releases @trial. */
void trial_finish(struct trial *trial, const struct bench *bench);
