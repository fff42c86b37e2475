/* belljar why: its trials, each one run of the command with some suspects, and what it says. */
#pragma once

#include "cmd/why/evidence.h"
#include "cmd/why/goal.h"

struct why {
	struct suspects suspects; /* with the plan of the normal jar, whose doors are shut */
	const char *stage;	  /* or NULL */
	bool doors_shut;	  /* the settings had a door that leads out */
	struct trials trials;
	size_t max_trials;
	size_t trying; /* how many suspects the latest trial has */

	struct goal goal;
	bool knows_normal;	   /* to fall short of the goal, so it need not run again */
	const struct need *sought; /* if set, a trial has to ask for this instead */

	/* Without such a run, its `wall_time` is 0. */
	struct trial normal; /* the first with no suspect */
	struct trial open;   /* the first with any */
	struct trial best;   /* the latest that has met the goal */

	struct evidence evidence;
	struct search_result result;
	struct ids way; /* what it takes for the command to ask for `sought` */
};

/* Before the first trial: what the trials show, and how they differ from a run. */
void answer_announce(const struct why *why);

/*
 * After the last: names of variables and paths, never what a trial saw or wrote. Returns whether
 * nothing is left to explain.
 */
bool answer_say(const struct why *why);
