/* The units or tests among which an attempt is looked for, and the order in which to try them. */
#pragma once

#include "batch/search.h"
#include "frameworks/test-results.h"

/* Tests that have one key are one lead. */
struct lead {
	const struct test_result *first; /* borrowed */
	const char *key;		 /* that one's key, or its unit */
	size_t order;			 /* in the run */
	uint64_t began, ended;
	bool is_clean; /* it has run without an attempt */
	bool is_done;
};

/* In the order of the run. A lead's id is its place. */
struct leads {
	struct lead *items;
	size_t len;
};

/* The units of @call. */
struct leads leads_of_units(const struct test_results *results, size_t call);

/* The tests in @unit that are subtests of the one named @whole, or with NULL of none. */
struct leads leads_of_tests(const struct test_results *results, const char *unit,
			    const char *whole);

/* How far @time lies from the lead's run. */
uint64_t lead_distance(const struct lead *lead, uint64_t time);

/*
 * Appends the sets to start a search from, of at most @width leads each. They begin with the one
 * that ran nearest to @time, and grow. With @together, the last holds all, for tests that make an
 * attempt only after another.
 */
void leads_make_starts(const struct leads *leads, uint64_t time, size_t width, bool together,
		       struct id_sets *starts);
