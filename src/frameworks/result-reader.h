/* Reads each test's result from the output of a command, in bounded time and memory. Pure. */
#pragma once

#include <jansson.h>

#include "frameworks/test-command.h"
#include "plan/plan.h"

#define RESULT_LINE_MAX (1U << 20)

/* Set the first three members; the rest starts as zeroes. */
struct result_reader {
	const struct test_calls *calls;
	struct test_results *results;
	const struct plan
		*moved; /* under the filter seal, whose folder no name should have; or NULL */

	struct buf line;
	uint64_t now; /* when it came */
	size_t call;
	bool in_call; /* the output is that of `call` */

	/* For the framework's own function. They start anew with each call. */
	char *unit;
	struct test_result *open; /* a test whose result is yet to come */
	json_t *noted;		  /* an object with whatever later lines refer to */
	bool deaf;		  /* what comes now is the tests' own output, or a summary */
};

void result_reader_feed(struct result_reader *reader, const char *bytes, size_t len, uint64_t now);

/* Takes the last line, and frees all but the results. */
void result_reader_finish(struct result_reader *reader);

/*
 * For the frameworks' functions
 */

/*
 * Adds a test that has just ended after @seconds; with no @name, the entry of @unit. Returns NULL
 * past a limit.
 */
struct test_result *reader_add(struct result_reader *reader, const char *unit, const char *name,
			       const char *key, enum test_state state, double seconds);

/* The latest of that unit and name, or NULL. */
struct test_result *reader_find(const struct result_reader *reader, const char *unit,
				const char *name);

/* The JSON at the start of @line, or NULL. */
json_t *reader_parse(const char *line);

/* A member's text, or NULL. */
const char *reader_text(const json_t *object, const char *key);
