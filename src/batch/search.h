/*
 * Narrows a set of suspects that makes a command pass to one from which none can be left out.
 * It is pure: suspects are numbers, and all that it learns comes from its hooks.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

#define ID_NONE SIZE_MAX

/* A list of suspects, by number. */
struct ids {
	size_t *items;
	size_t len;
};

struct id_sets {
	struct ids *items;
	size_t len;
};

#define AUTO_IDS AUTO(ids_clear)
#define AUTO_ID_SETS AUTO(id_sets_clear)

void ids_clear(struct ids *ids);
void id_sets_clear(struct id_sets *sets);

void ids_add(struct ids *ids, size_t id);

/* Whether both hold the same numbers in the same order. */
bool ids_equal(const struct ids *a, const struct ids *b);

/* A sorted copy. */
struct ids ids_sorted(const struct ids *ids);

/* A sorted copy of @ids without @except, and with the first @count of @more. */
struct ids ids_combine(const struct ids *ids, size_t except, const struct ids *more, size_t count);

/* A folder of which more parts than this are needed is taken whole. */
#define SEARCH_PARTS_MAX 3

struct search_hooks {
	/* Runs the command once with each set, in any order. Returns -1 to end the search. */
	int (*run)(void *data, const struct ids *sets, size_t count, bool *passed);
	/* The next three may all be NULL. This appends what the suspect is made of, if anything. */
	void (*split)(void *data, size_t id, struct ids *parts);
	/* A suspect that stands for @id, which has parts, with none of them: an empty folder. */
	size_t (*hollow)(void *data, size_t id);
	/* A suspect that grants less than @id and may do in its place; else @id. */
	size_t (*weaken)(void *data, size_t id);
	void *data;
	size_t jobs;	   /* how many sets are worth running at once */
	size_t max_trials; /* `run` gets no more sets than this in all */
	bool runs_once;	   /* a result is believed at once, as the caller confirms the answer */
};

enum search_end {
	SEARCH_FOUND,	/* passes with `best`, and fails without any one of them */
	SEARCH_PASSES,	/* with no suspect at all */
	SEARCH_FAILS,	/* with none, and with each of the starts */
	SEARCH_FLIPS,	/* one set both passed and failed */
	SEARCH_CAPPED,	/* the next step would pass `max_trials` */
	SEARCH_STOPPED, /* by `run` */
};

struct search_result {
	enum search_end end;
	size_t trials;
	struct ids best; /* the narrowest set that has passed; empty if there is none */
};

/*
 * Starts from the first of @starts that passes: a suspect may also do harm, so the widest set is
 * not the only one worth a try. Where several would do, those early in a start are preferred.
 * The caller clears `best`.
 */
struct search_result search_run(const struct search_hooks *hooks, const struct ids *starts,
				size_t count);
