#include "proxy/stream.h"

#include <errno.h>
#include <sys/socket.h>

#include "base/tcp.h"
#include "proxy/http/head.h"

/* Most heads fit, and little of a body is copied in vain. */
#define GATHER_STEP 4096

void stream_reset(struct stream *stream, enum stream_state state)
{
	buf_clear(&stream->head);
	stream->head_sent = 0;
	stream->own_head = false;
	stream->state = state;
}

void stream_start(struct stream *stream, struct buf *head, struct body body)
{
	stream_reset(stream, STREAM_READY);
	stream->body = body;
	if (head) {
		stream->head = *head;
		*head = (struct buf){ 0 };
	}
}

/* Looks at up to @len bytes, and returns how many there are. With none, the state says why. */
static size_t look(struct stream *stream, size_t len)
{
	ssize_t got = recv(*stream->source, stream->scratch, len, MSG_PEEK);

	if (got > 0 || (got < 0 && errno == EAGAIN))
		stream->state = STREAM_READING;
	else
		stream->state = got == 0 ? STREAM_ENDED : STREAM_SOURCE_FAILED;
	return got > 0 ? got : 0;
}

/* For TCP, MSG_TRUNC drops bytes without a copy. */
static void consume(struct stream *stream, size_t len)
{
	if (len && recv(*stream->source, stream->scratch, len, MSG_TRUNC) != (ssize_t)len)
		stream->state = STREAM_SOURCE_FAILED;
}

/* Returns how many bytes the sink took. If not all, the state says why. */
static size_t offer(struct stream *stream, const char *bytes, size_t len)
{
	if (stream->sink_gone)
		return len;

	ssize_t sent = len ? send(*stream->sink, bytes, len, MSG_NOSIGNAL) : 0;

	if (sent < 0) {
		stream->state = errno == EAGAIN ? STREAM_WRITING : STREAM_SINK_FAILED;
		return 0;
	}
	if ((size_t)sent < len)
		stream->state = STREAM_WRITING;
	if (stream->counter && !stream->own_head)
		*stream->counter += sent;
	return sent;
}

static void copy_head(struct stream *stream)
{
	stream->head_sent += offer(stream, stream->head.data + stream->head_sent,
				   stream->head.len - stream->head_sent);
	if (stream->head_sent == stream->head.len)
		stream_reset(stream, STREAM_READY);
}

static void copy_body(struct stream *stream)
{
	struct body ahead = stream->body;
	size_t len = body_scan(&ahead, stream->scratch, look(stream, STREAM_SCRATCH));
	size_t sent = offer(stream, stream->scratch, len);

	if (sent == len)
		stream->body = ahead;
	else
		body_scan(&stream->body, stream->scratch, sent);
	consume(stream, sent);
}

enum stream_state stream_copy(struct stream *stream)
{
	if (stream->state == STREAM_READY && stream->head.len)
		copy_head(stream);
	if (stream->state != STREAM_READY)
		return stream->state;
	if (stream->body.state != BODY_COMPLETE)
		copy_body(stream);
	if (stream->body.state == BODY_COMPLETE)
		stream->state = STREAM_DONE;
	else if (stream->body.state == BODY_MALFORMED)
		stream->state = STREAM_MALFORMED;
	return stream->state;
}

enum stream_state stream_gather(struct stream *stream)
{
	struct buf *head = &stream->head;
	size_t before = head->len, got, len;

	if (stream->state != STREAM_READY)
		return stream->state;
	got = look(stream, GATHER_STEP);
	if (!got)
		return stream->state;
	buf_add(head, stream->scratch, got);
	len = http_head_length(head->data, head->len, before);
	if (len) {
		buf_truncate(head, len);
		stream->state = STREAM_DONE;
	}
	consume(stream, head->len - before);
	if (head->len > HTTP_HEAD_MAX)
		stream->state = STREAM_MALFORMED;
	return stream->state;
}

enum stream_state stream_peek(struct stream *stream)
{
	if (stream->state == STREAM_READY && look(stream, 1))
		stream->state = STREAM_DONE;
	return stream->state;
}

enum stream_state stream_discard(struct stream *stream)
{
	if (stream->state == STREAM_READY)
		consume(stream, look(stream, STREAM_SCRATCH));
	return stream->state;
}

size_t stream_waiting(const struct stream *stream)
{
	return (stream->own_head ? 0 : stream->head.len - stream->head_sent) +
	       tcp_unread(*stream->source);
}
