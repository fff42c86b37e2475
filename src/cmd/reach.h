/* What the jars of one command line start from, and where they may write on the host. */
#pragma once

#include "cmd/options.h"
#include "config/config.h"
#include "plan/plan.h"

/* All paths are real. */
struct reach {
	bool exact; /* set it for `writes_at_once`, which takes a whole plan */
	struct strv workspaces;
	struct strv folders; /* of `write` and `cache`, and the result files */
	struct strv globs;   /* of `keep`, from the root */
	bool writes_all;     /* a `write` holds a whole workspace */
	bool writes_at_once; /* such a `write` shows the real files, and no copy */
};

#define AUTO_REACH AUTO(reach_clear)

void reach_clear(struct reach *reach);

/* For the stages that @options choose, or else for [sandbox]. */
int reach_find(struct reach *reach, const struct options *options, const struct config *config,
	       struct error *error);

/* Whether a run may be what has changed @path, also by way of its standard output or error. */
bool reach_has(const struct reach *reach, const char *path);

/* The words for @path in a message. They are borrowed. */
const char *reach_describe(const struct reach *reach, const char *path);
