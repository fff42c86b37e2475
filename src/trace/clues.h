/* What a command asked for in a jar, and did not get as it would have outside. Pure. */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "base/strv.h"

#define CLUES_MAX 50000

/* The ways in which belljar(7) says that a jar differs from the host. */
enum deviation {
	/* A trace can undo these, by giving the command the answers that it gets outside. */
	DEVIATION_HOST_NAME,
	DEVIATION_UMASK,
	DEVIATION_OWNERS,
	DEVIATION_READ_ONLY,
	DEVIATION_FOREIGN_ID,
	DEVIATION_LOW_PORT,
	DEVIATION_USER,
	/* It can only notice these. */
	DEVIATION_CAPABILITIES,
	DEVIATION_HARD_LINK,
	DEVIATION_RENAME,
	DEVIATION_INTERFACES,
	DEVIATION_SET_ID,
	DEVIATION_IO_URING,
	DEVIATIONS
};

#define DEVIATIONS_UNDONE (DEVIATION_USER + 1)

enum clue_kind {
	CLUE_READ,  /* a path that was missing or closed */
	CLUE_WRITE, /* the same, or read-only, for a call that would change it */
	CLUE_PORT,  /* a TCP port of loopback, in digits, on which nothing listened */
	CLUE_KINDS
};

/* All zeroes is none. */
struct clues {
	struct strv of[CLUE_KINDS];
	unsigned int met; /* a bit for each deviation */
};

void clues_clear(struct clues *clues);

void clues_pack(const struct clues *clues, struct buf *out);
/* Fills the empty @clues. Returns -1 if @data is no packed list. */
int clues_unpack(struct clues *clues, const char *data, size_t len);
