/* What `belljar why` says: names of variables and paths, never what a trial saw or wrote. */
#pragma once

#include "batch/search.h"
#include "cmd/why/pool.h"

struct answer {
	const struct suspects *suspects;
	const struct pool *pool;
	struct search_result result;
	const char *stage; /* or NULL */
	bool doors_shut;   /* the settings had a door that leads out */
};

/* Before the first trial: what the trials show, and how they differ from a run. */
void answer_announce(const struct answer *answer);

/* After the last. */
void answer_say(const struct answer *answer);
