/* How each kind of project fetches its dependencies and runs its tests. */
#pragma once

#include "base/strv.h"

struct project_commands {
	struct strv prepare, run;
	const char *write; /* a folder of build products that is worth keeping, or NULL */
};

struct project_kind {
	const char *name;
	/* Fills @commands if the folder @dir holds such a project; else `run` stays unset. */
	void (*examine)(int dir, struct project_commands *commands);
	bool only_alone; /* it usually wraps another kind, so it counts only if none is found */
};

/* Ends in a row without a name. */
extern const struct project_kind project_kinds[];

void commands_clear(struct project_commands *commands);
