/* The projects that `belljar init` finds, by the files that their build tools left. */
#pragma once

#include "base/strv.h"

/* The first three are set before it is examined. */
struct project {
	const struct project_kind *kind;
	const char *folder;	 /* from the current one, which is ""; borrowed */
	bool is_below_workspace; /* the project of its kind above it has members */

	struct strv prepare, run;
	/* A folder of build products, from the project's or from ~; or NULL. */
	const char *cache, *write;
	/* Globs for the projects of its kind that its commands take care of; a "!" excepts some. */
	struct strv members;
	bool is_no_member; /* whatever those of another say */
	bool stands_alone; /* it is no mere part of a project of its kind above it */
	bool is_doubtful;  /* with a project of its kind below it, it is none itself */
	bool would_wait;   /* for edits, on a terminal and outside CI */
	bool uses_chromium;
};

struct project_kind {
	const char *name;
	/* Fills @project if its folder, open as @dir, holds one; else `run` stays empty. */
	void (*examine)(int dir, struct project *project);
	const char *manifests; /* globs for the files that name its dependencies */
	bool only_alone; /* it usually wraps another kind, so it counts only if none is found */
};

/* Ends in a row without a name. */
extern const struct project_kind project_kinds[];

void project_examine_node(int dir, struct project *project);

/* Whether a manifest of that @kind in @dir names a library that drives Chromium. */
bool project_drives_chromium(const struct project_kind *kind, int dir);

/* By kind, and then by folder. */
struct projects {
	struct project *items;
	size_t len;
	struct strv folders; /* all that were searched */
};

/* Searches the current folder, and those below it. */
void projects_find(struct projects *projects);
void projects_clear(struct projects *projects);
