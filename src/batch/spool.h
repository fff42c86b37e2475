/*
 * Output that waits for its turn. All stages share one file without a name, in which each has a
 * chain of pieces, so that neither memory nor descriptors grow with what they print.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#define SPOOL_PIECE_MAX 65536

struct spool {
	int fd; /* -1 until something is added */
	off_t end;
	size_t pieces; /* that were added and not yet taken */
};

#define SPOOL_INIT       \
	{                \
		.fd = -1 \
	}

/* All zeroes is the empty chain. */
struct spool_chain {
	off_t first, last;
	size_t pieces;
};

struct spool_piece {
	int stream; /* the descriptor that it is meant for */
	size_t len;
	char data[SPOOL_PIECE_MAX];
};

/* Both give -1 and set errno when they fail. A failure to add leaves the chain as it was. */
int spool_add(struct spool *spool, struct spool_chain *chain, const struct spool_piece *piece);
/* Takes the first piece of a chain that has one. */
int spool_take(struct spool *spool, struct spool_chain *chain, struct spool_piece *piece);

void spool_close(struct spool *spool);
