/*
 * Attempts that are no single test's. Each function adds its findings, and returns -1 once no more
 * trials may run.
 */
#pragma once

#include "cmd/blame/sighting.h"

/* Runs the command with none of its calls of a framework. What that attempts is the base of @top.
 */
int before_tests_explain_steps(struct blame_scope *top);

/* Runs a unit or a test without its leads. What it attempts then becomes the base of @scope. */
int before_tests_explain(struct blame_scope *scope);

/*
 * A hook such as beforeAll runs for whichever test comes first, but once for all of them. Takes
 * what that attempts from @own, the counts of the lead @id, which has run @alone.
 */
int before_tests_explain_hook(struct blame_scope *scope, const struct leads *leads, size_t id,
			      const struct sighting *alone, uint64_t *own);
