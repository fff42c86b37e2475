/* Runs trials side by side, shows their progress, and ends them on a signal. */
#pragma once

#include "batch/console.h"
#include "cmd/why/trial.h"

struct pool {
	const struct experiment *experiment;
	size_t jobs;

	int signals;
	struct console console;
	uint64_t began;

	size_t runs;	       /* that came to their end */
	int interrupted;       /* the signal that asked belljar to end, or 0 */
	struct outcome normal; /* of the first run with no suspect */
	struct outcome open;   /* of the first run with any */
	bool has_normal, has_open;
};

#define POOL_INIT             \
	{                     \
		.signals = -1 \
	}

/* Blocks the signals that end belljar, for good. */
int pool_open(struct pool *pool, const struct experiment *experiment, size_t jobs,
	      struct error *error);
void pool_close(struct pool *pool);

/*
 * Runs each set once. Returns -1 after a signal, or with @error filled if a jar could not be
 * built. No trial is left running either way.
 */
int pool_run(struct pool *pool, const struct ids *sets, size_t count, bool *passed,
	     struct error *error);
