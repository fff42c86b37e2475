/* What it means for a run that belljar stopped waiting for something that was still under way. */
#pragma once

#include "outcome/outcome.h"

struct cut_short {
	enum work work; /* of the processes that were killed */
	bool output;	/* some was left in a relay */
	bool late;	/* the deadline has passed */
};

/* Adds to @outcome, whose traffic is known: if anything of the user's is lost, the run cannot pass.
 */
void cut_short_account(const struct cut_short *cut, const struct settings *settings,
		       struct outcome *outcome);
