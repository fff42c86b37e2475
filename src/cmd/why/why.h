/* belljar why: its trials, each one run of the command with some suspects, and what it says. */
#pragma once

#include "batch/batch.h"
#include "cmd/why/suspects.h"

struct why {
	struct suspects suspects; /* with the plan of the normal jar, whose doors are shut */
	const char *stage;	  /* or NULL */
	bool doors_shut;	  /* the settings had a door that leads out */
	size_t jobs;
	uint64_t began;

	struct batch batch; /* the latest, with a job for each of the sets */
	const struct ids *sets;
	bool *passed;

	size_t runs;	       /* that came to their end */
	struct outcome normal; /* of the first run with no suspect */
	struct outcome open;   /* of the first run with any; without one, its `wall_time` is 0 */
	int interrupted;       /* the signal that asked belljar to end, or 0 */
	struct error error;    /* why a trial says nothing about the command */
	struct search_result result;
};

/* Before the first trial: what the trials show, and how they differ from a run. */
void answer_announce(const struct why *why);

/* After the last: names of variables and paths, never what a trial saw or wrote. */
void answer_say(const struct why *why);
