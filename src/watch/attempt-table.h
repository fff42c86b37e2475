/* The list of attempts while it grows: like joins like, within fixed bounds. Pure. */
#pragma once

#include "outcome/attempt.h"

/* What the texts of a record's entries may take together, counting 32 bytes on top for each. */
#define ATTEMPT_TABLE_TEXT_MAX (4U << 20)

/* The most entries of one kind that carry a test's label. A baseline is written from them. */
#define ATTEMPT_TABLE_LABELLED_MAX 100000

/* One look-up asks for A and for AAAA, so an entry's count is the largest of its tallies. */
enum tally {
	TALLY_PLAIN,
	TALLY_A,
	TALLY_AAAA,
	TALLIES
};

struct table_room {
	size_t entries, text_size;
};

/* All zeroes is an empty one. */
struct attempt_table {
	struct attempts attempts;
	struct {
		uint64_t (*items)[TALLIES]; /* for each entry */
		size_t len;
	} tallies;
	uint32_t *index; /* a hash table of entry numbers plus 1 */
	size_t index_size;
	struct table_room used[2][2]
			      [2]; /* by whether labelled, whether exempt, and whether datagrams */
};

void attempt_table_clear(struct attempt_table *table);

/*
 * Counts one attempt like @like, whose `count` is not read and whose texts are copied. Returns its
 * entry's number, and in @added by how much the count grew; or -1 if it went unlisted.
 *
 * Each kind has room of its own, so that no flood of datagrams or of exempt attempts leaves a
 * later offender without a name.
 */
int attempt_table_add(struct attempt_table *table, const struct attempt *like, enum tally tally,
		      uint64_t *added);

/*
 * What a record has room for, in the same order; offenders get that room first. The entries are
 * borrowed, so the caller frees only `items`.
 */
struct attempts attempt_table_excerpt(const struct attempt_table *table);
