/*
 * One direction of a connection. It peeks at its source, and takes only what its sink accepted.
 * So a stalled connection holds no memory of ours, the kernel's buffers push back on the sender,
 * and nothing behind the end of an HTTP message is ever read.
 */
#pragma once

#include "base/buf.h"
#include "proxy/body.h"

/* The size of the scratch space, which all lanes share. */
#define LANE_SCRATCH (256 << 10)

enum lane_state {
	LANE_IDLE,
	LANE_READY,   /* it may get further now */
	LANE_READING, /* it waits for its source */
	LANE_WRITING, /* it waits for its sink */
	/* From here on it has stopped. */
	LANE_DONE,
	LANE_ENDED, /* the source has sent its last byte */
	LANE_SOURCE_FAILED,
	LANE_SINK_FAILED,
	LANE_MALFORMED,
};

struct lane {
	enum lane_state state;
	const int *source, *sink;
	char *scratch;
	uint64_t *counter; /* gains the bytes that were sent, unless it is NULL */
	struct buf head;   /* what was gathered, or is to be sent before the body */
	size_t head_sent;
	bool own_head;	/* the head is the proxy's own word, which is not counted */
	bool sink_gone; /* what is meant for it is dropped, since it would answer with a reset */
	struct body body;
};

/* Makes the lane send @head, which it empties, and then pass @body on. @head may be NULL. */
void lane_start(struct lane *lane, struct buf *head, struct body body);

/* Forgets the head, and enters @state. */
void lane_reset(struct lane *lane, enum lane_state state);

/*
 * Each does a bounded piece of work if the lane is ready, and returns its state.
 * lane_pump() is done once the head and the body are sent.
 * lane_gather() is done once `head` holds an HTTP head; malformed, if that is too long.
 * lane_peek() is done once the source has a byte, which it leaves there.
 * lane_discard() reads on until the source ends.
 */
enum lane_state lane_pump(struct lane *lane);
enum lane_state lane_gather(struct lane *lane);
enum lane_state lane_peek(struct lane *lane);
enum lane_state lane_discard(struct lane *lane);

/* How many bytes it has yet to pass on, of those that have come. */
size_t lane_waiting(const struct lane *lane);

static inline bool lane_stopped(const struct lane *lane)
{
	return lane->state >= LANE_DONE;
}
