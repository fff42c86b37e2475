#include "proxy/pump.h"

#include <errno.h>
#include <sys/socket.h>

#include "proxy/http.h"
#include "proxy/tcp.h"

/* Most heads fit, and little of a body is copied in vain. */
#define GATHER_STEP 4096

void lane_reset(struct lane *lane, enum lane_state state)
{
	buf_clear(&lane->head);
	lane->head_sent = 0;
	lane->own_head = false;
	lane->state = state;
}

void lane_start(struct lane *lane, struct buf *head, struct body body)
{
	lane_reset(lane, LANE_READY);
	lane->body = body;
	if (head) {
		lane->head = *head;
		*head = (struct buf){ 0 };
	}
}

/* Looks at up to @len bytes, and returns how many there are. With none, the state says why. */
static size_t look(struct lane *lane, size_t len)
{
	ssize_t got = recv(*lane->source, lane->scratch, len, MSG_PEEK);

	if (got > 0 || (got < 0 && errno == EAGAIN))
		lane->state = LANE_READING;
	else
		lane->state = got == 0 ? LANE_ENDED : LANE_SOURCE_FAILED;
	return got > 0 ? got : 0;
}

/* For TCP, MSG_TRUNC drops bytes without a copy. */
static void consume(struct lane *lane, size_t len)
{
	if (len && recv(*lane->source, lane->scratch, len, MSG_TRUNC) != (ssize_t)len)
		lane->state = LANE_SOURCE_FAILED;
}

/* Returns how many bytes the sink took. If not all, the state says why. */
static size_t offer(struct lane *lane, const char *bytes, size_t len)
{
	if (lane->sink_gone)
		return len;

	ssize_t sent = len ? send(*lane->sink, bytes, len, MSG_NOSIGNAL) : 0;

	if (sent < 0) {
		lane->state = errno == EAGAIN ? LANE_WRITING : LANE_SINK_FAILED;
		return 0;
	}
	if ((size_t)sent < len)
		lane->state = LANE_WRITING;
	if (lane->counter && !lane->own_head)
		*lane->counter += sent;
	return sent;
}

static void pump_head(struct lane *lane)
{
	lane->head_sent +=
		offer(lane, lane->head.data + lane->head_sent, lane->head.len - lane->head_sent);
	if (lane->head_sent == lane->head.len)
		lane_reset(lane, LANE_READY);
}

static void pump_body(struct lane *lane)
{
	struct body ahead = lane->body;
	size_t len = body_scan(&ahead, lane->scratch, look(lane, LANE_SCRATCH));
	size_t sent = offer(lane, lane->scratch, len);

	if (sent == len)
		lane->body = ahead;
	else
		body_scan(&lane->body, lane->scratch, sent);
	consume(lane, sent);
}

enum lane_state lane_pump(struct lane *lane)
{
	if (lane->state == LANE_READY && lane->head.len)
		pump_head(lane);
	if (lane->state != LANE_READY)
		return lane->state;
	if (lane->body.state != BODY_COMPLETE)
		pump_body(lane);
	if (lane->body.state == BODY_COMPLETE)
		lane->state = LANE_DONE;
	else if (lane->body.state == BODY_MALFORMED)
		lane->state = LANE_MALFORMED;
	return lane->state;
}

enum lane_state lane_gather(struct lane *lane)
{
	struct buf *head = &lane->head;
	size_t before = head->len, got, len;

	if (lane->state != LANE_READY)
		return lane->state;
	got = look(lane, GATHER_STEP);
	if (!got)
		return lane->state;
	buf_add(head, lane->scratch, got);
	len = http_head_length(head->data, head->len, before);
	if (len) {
		buf_truncate(head, len);
		lane->state = LANE_DONE;
	}
	consume(lane, head->len - before);
	if (head->len > HTTP_HEAD_MAX)
		lane->state = LANE_MALFORMED;
	return lane->state;
}

enum lane_state lane_peek(struct lane *lane)
{
	if (lane->state == LANE_READY && look(lane, 1))
		lane->state = LANE_DONE;
	return lane->state;
}

enum lane_state lane_discard(struct lane *lane)
{
	if (lane->state == LANE_READY)
		consume(lane, look(lane, LANE_SCRATCH));
	return lane->state;
}

size_t lane_waiting(const struct lane *lane)
{
	return (lane->own_head ? 0 : lane->head.len - lane->head_sent) + tcp_unread(*lane->source);
}
