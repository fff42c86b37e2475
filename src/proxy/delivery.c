#include "proxy/delivery.h"

#include <poll.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/tcp.h"

enum backlog {
	BACKLOG_NONE,
	BACKLOG_OPEN,	/* nothing, but the end of the stream has not come */
	BACKLOG_KERNEL, /* it would be sent after a close too, unless the receiver then spoke */
	BACKLOG_OURS,	/* it is lost if the link ends */
};

/* How long each is waited for while nothing moves. */
static const uint64_t stall_limits[] = {
	[BACKLOG_OPEN] = 2 * SECOND,
	[BACKLOG_KERNEL] = 5 * SECOND,
	[BACKLOG_OURS] = TRAFFIC_STALL_SECONDS * SECOND,
};

/* Unlike a read, this does not use the socket's error up. */
static int source_events(const struct stream *stream)
{
	struct pollfd source = { *stream->source, POLLRDHUP, 0 };

	poll(&source, 1, 0);
	return source.revents;
}

static bool was_reset(const struct stream *stream)
{
	return stream->state == STREAM_SOURCE_FAILED || source_events(stream) & POLLERR;
}

static enum backlog backlog_of(struct link *link)
{
	const struct stream *stream = link_stream_from_jar(link);

	if (!link->use || (link->server.fd < 0 && !link->dial))
		return BACKLOG_NONE;
	/* A reset has to be passed on, and drops what is unsent. */
	if (stream_waiting(stream) || (was_reset(stream) && tcp_unsent(*stream->sink)))
		return BACKLOG_OURS;
	/* The end of the stream counts as one byte. */
	if (tcp_unacknowledged(*stream->sink) > (stream->state == STREAM_ENDED))
		return BACKLOG_KERNEL;
	return source_events(stream) ? BACKLOG_NONE : BACKLOG_OPEN;
}

static void end(struct link *link, enum backlog backlog)
{
	if (backlog == BACKLOG_OPEN || backlog == BACKLOG_OURS ||
	    was_reset(link_stream_from_jar(link)))
		link_abort(link);
	link->step = NULL;
	link_run(link);
}

bool delivery_goes_on(struct delivery *delivery, struct links *links)
{
	uint64_t delivered = counters_sent(&links->counters), now = clock_now();
	enum backlog most = BACKLOG_NONE;

	for (struct link *link = LIST_FIRST(&links->all), *next; link; link = next) {
		enum backlog backlog = backlog_of(link);

		next = LIST_NEXT(link, peers);
		most = MAX(most, backlog);
		if (backlog == BACKLOG_NONE)
			end(link, backlog);
		else /* a slow reader can take minutes to make room for our next write */
			delivered -= tcp_unacknowledged(*link_stream_from_jar(link)->sink);
	}
	if (delivered != delivery->delivered || !delivery->moved_at)
		delivery->moved_at = now;
	delivery->delivered = delivered;
	return now - delivery->moved_at < stall_limits[most] ||
	       (most == BACKLOG_OURS && delivery->patient);
}

bool delivery_end(struct links *links)
{
	bool loses = false;

	for (struct link *link; (link = LIST_FIRST(&links->all));) {
		enum backlog backlog = backlog_of(link);

		loses |= backlog == BACKLOG_OURS;
		end(link, backlog);
	}
	return loses;
}
