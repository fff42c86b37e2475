/* What the supervisor takes from a jar whose processes are dead. */
#pragma once

#include "jar/host/git-locks.h"
#include "jar/host/trees.h"

/* What was still under way when belljar stopped waiting. */
struct cut_short {
	enum work work; /* of the processes that were killed */
	bool output;	/* some was left in a relay */
	bool late;	/* the deadline has passed */
};

/* Copies files out, adds to @outcome all that has not come from init, and judges it. */
void results_collect(const struct plan *plan, struct trees *trees, const struct git_locks *locks,
		     const struct cut_short *cut, bool started, struct outcome *outcome);
/* The same after a shell that followed. The outcome has been reported, so this speaks itself. */
void results_after_shell(const struct plan *plan, struct trees *trees);
/* Disarms new hooks and configs where there is no outcome left to tell of it. */
void results_disarm_and_say(const struct plan *plan);
