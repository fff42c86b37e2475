/*
 * The command's standard streams. They are the caller's own, but the jar of a root caller has no
 * right to open root's pipes and files again, as `> /dev/stderr` does.
 */
#pragma once

#include "base/loop.h"
#include "jar/protocol.h"

/* A pipe that the jar's user owns, in front of a file of root's. */
struct relay {
	struct loop_watch from, to;
	bool to_pipe;
	struct loop *loop;
	int jar_end;
	int error;
};

struct streams {
	struct relay relays[2];
	size_t len;

	bool cut;  /* output was left that no reader took in time */
	int input; /* a copy of a private file of root's that is standard input, or -1 */
};

#define STREAMS_INIT        \
	{                   \
		.input = -1 \
	}

/* Fills jar->streams, before init is cloned. @streams must stay in place. */
int streams_open(struct streams *streams, struct jar *jar, struct loop *loop, struct error *error);

/*
 * Once the jar's processes are dead: writes out what is left, and closes the relays. It waits for
 * a reader until signals_or_deadline(@deadline), and then sets `cut`.
 */
int streams_close(struct streams *streams, uint64_t deadline, struct error *error);
