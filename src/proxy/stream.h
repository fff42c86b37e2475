/*
 * One direction of a connection. It peeks at its source, and takes only what its sink accepted.
 * So a stalled connection holds no memory of ours, the kernel's buffers push back on the sender,
 * and nothing behind the end of an HTTP message is ever read.
 */
#pragma once

#include "base/buf.h"
#include "proxy/http/body.h"

/* The size of the scratch space, which all streams share. */
#define STREAM_SCRATCH (256 << 10)

enum stream_state {
	STREAM_IDLE,
	STREAM_READY,	/* it may get further now */
	STREAM_READING, /* it waits for its source */
	STREAM_WRITING, /* it waits for its sink */
	/* From here on it has stopped. */
	STREAM_DONE,
	STREAM_ENDED, /* the source has sent its last byte */
	STREAM_SOURCE_FAILED,
	STREAM_SINK_FAILED,
	STREAM_MALFORMED,
};

struct stream {
	enum stream_state state;
	const int *source, *sink;
	char *scratch;
	uint64_t *counter; /* gains the bytes that were sent, unless it is NULL */
	struct buf head;   /* what was gathered, or is to be sent before the body */
	size_t head_sent;
	bool own_head;	/* the head is the proxy's own word, which is not counted */
	bool sink_gone; /* what is meant for it is dropped, since it would answer with a reset */
	struct body body;
};

/* Makes the stream send @head, which it empties, and then pass @body on. @head may be NULL. */
void stream_start(struct stream *stream, struct buf *head, struct body body);

/* Forgets the head, and enters @state. */
void stream_reset(struct stream *stream, enum stream_state state);

/*
 * Each does a bounded piece of work if the stream is ready, and returns its state.
 * stream_copy() is done once the head and the body are sent.
 * stream_gather() is done once `head` holds an HTTP head; malformed, if that is too long.
 * stream_peek() is done once the source has a byte, which it leaves there.
 * stream_discard() reads on until the source ends.
 */
enum stream_state stream_copy(struct stream *stream);
enum stream_state stream_gather(struct stream *stream);
enum stream_state stream_peek(struct stream *stream);
enum stream_state stream_discard(struct stream *stream);

/* How many bytes it has yet to pass on, of those that have come. */
size_t stream_waiting(const struct stream *stream);

static inline bool stream_stopped(const struct stream *stream)
{
	return stream->state >= STREAM_DONE;
}
