/* One trial of --blame, and how often it tried each target. */
#pragma once

#include "cmd/blame/inquiry.h"
#include "cmd/blame/leads.h"

/* The part of the suite that is being searched: a call's units, a unit's tests, or subtests. */
struct blame_scope {
	struct inquiry *inquiry;
	struct blame_scope *outer;
	size_t call;			 /* ID_NONE for the rest of the command */
	const char *unit;		 /* NULL among units */
	const struct test_result *whole; /* NULL but among subtests */
	const struct sighting *listing;	 /* has its tests, and what was built for them */
	/* For each target: the attempts of the whole part, of no lead at all, and of those found.
	 */
	const uint64_t *all;
	uint64_t *base, *explained;
};

struct sighting {
	struct trial trial;
	struct strv units, keys; /* what it ran, as in struct selection */
	bool by_key;
	uint64_t *counts;
	int products; /* of a whole unit, or 0 */
};

#define AUTO_SIGHTING AUTO(sighting_clear)

void sighting_clear(struct sighting *sighting);

/*
 * Runs the scope with only the leads that have these @keys. Without any, a scope of units runs
 * whole, and another runs no test. Returns -1 once no more trials may run.
 */
int sighting_make(struct sighting *sighting, const struct blame_scope *scope,
		  const struct strv *keys);

/* Whether a test with the key of @lead was started in it. */
bool sighting_has_run(const struct blame_scope *scope, const struct lead *lead,
		      const struct sighting *sighting);

/* A copy of @outer, for a part of it that has attempted @all. It starts with the same base. */
struct blame_scope scope_within(struct blame_scope *outer, const uint64_t *all);
void scope_clear(struct blame_scope *scope);

const struct framework *scope_framework(const struct blame_scope *scope);

/* Whether @test, from a trial's results, could be one of its leads and was started there. */
bool scope_has_started(const struct blame_scope *scope, const struct test_result *test);

/* Whether more of the scope's attempts for @target are to be found. */
bool scope_is_open(const struct blame_scope *scope, size_t target);

/*
 * Adds a finding for each open target that has @counts, and zeroes those. @sighting repeats it.
 * Either @test or @candidates is NULL.
 */
void scope_explain(struct blame_scope *scope, const struct sighting *sighting, uint64_t *counts,
		   const char *test, const struct strv *candidates);

/* For each target, how many more attempts @counts has than @base, which may be NULL. */
uint64_t *counts_beyond(const struct inquiry *inquiry, const uint64_t *counts,
			const uint64_t *base);

/* Whether an open target has any. */
bool counts_matter(const struct blame_scope *scope, const uint64_t *counts);
