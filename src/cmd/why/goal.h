/* What counts as success in a trial of why. */
#pragma once

#include "cmd/trials/trials.h"

/* It starts as zeroes, and then a trial has only to pass. */
struct goal {
	/* For a known framework: a run of the normal jar, whose results may hide a difference. */
	const struct trial *normal;
	/* The first trial that has differed from that sets these, and later ones have to match. */
	struct test_results changed;
	bool has_more; /* tests than the normal jar knows of */
};

bool goal_is_met(struct goal *goal, const struct trial *trial);

/* How many tests, units apart, are in that state; with TEST_ABSENT, in any. */
size_t tests_count(const struct test_results *results, enum test_state state);
