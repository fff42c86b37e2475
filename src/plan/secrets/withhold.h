/* Keeping one host file's secret out of the jar. */
#pragma once

#include "plan/git/git.h"
#include "plan/plan.h"

enum treatment {
	LEAVE_OUT,	     /* anything but a folder */
	LEAVE_OUT_FOLDER,    /* with all that it holds */
	LEAVE_OUT_IF_SECRET, /* by the judgement of REDACT_SETTINGS */
	REDACT_SETTINGS,     /* see plan/secrets/redact.h */
	REDACT_ANY,
	REDACT_URLS,
	REDACT_CHANNELS,
	REDACT_GIT_CONFIG,
	REDACT_NPM_INDEX,
};

struct withholder {
	struct plan *plan;
	struct error *error;
	char *top; /* the work tree that `index` belongs to, or NULL */
	struct git_index index;
};

void withholder_clear(struct withholder *self);

/*
 * Adds an override for what @path leads to, if that holds a secret and the command could read it.
 * What git tracks in the workspace stays. Returns the override until the next is added, or NULL.
 */
struct override *withhold(struct withholder *self, const char *path, enum treatment treatment,
			  const char *why);

/* Does so for each plain text file in @folder that shows a secret near its start or its end. */
void withhold_among(struct withholder *self, const char *folder, enum treatment treatment,
		    const char *why);

/* Drops from the plan's list what lies in a folder that is withheld whole. */
void withheld_settle(struct plan *plan);

/* Whether an override of the real @path would take effect, and would not change a tracked file. */
bool withholder_may_replace(struct withholder *self, const char *path);
