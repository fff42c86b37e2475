#include "proxy/link.h"

#include "base/clock.h"
#include "base/fd.h"
#include "base/tcp.h"

/* How long the survivor of a reset has to take what the other end had sent before it. */
#define RESET_TIME (2 * SECOND)
#define RESET_TICK (5 * MILLISECOND)

static void wake_streams(struct stream *reader, struct stream *writer, uint32_t events)
{
	if (reader->state == STREAM_READING && events & (EPOLLIN | EPOLLERR | EPOLLHUP))
		reader->state = STREAM_READY;
	if (writer->state == STREAM_WRITING && events & (EPOLLOUT | EPOLLERR | EPOLLHUP))
		writer->state = STREAM_READY;
}

static void client_ready(void *data, uint32_t events)
{
	struct link *link = data;

	wake_streams(&link->up, &link->down, events);
	link_run(link);
}

static void server_ready(void *data, uint32_t events)
{
	struct link *link = data;

	wake_streams(&link->down, &link->up, events);
	link_run(link);
}

static void time_is_up(void *data)
{
	struct link *link = data;

	link->late = true;
	link_run(link);
}

struct link *link_open(struct links *links, int client, size_t size)
{
	struct link *link = xcalloc(1, size);

	link->links = links;
	link->client = (struct loop_watch){ client, client_ready, link };
	link->server = (struct loop_watch){ -1, server_ready, link };
	link->up =
		(struct stream){ STREAM_IDLE, &link->client.fd, &link->server.fd, links->scratch };
	link->down =
		(struct stream){ STREAM_IDLE, &link->server.fd, &link->client.fd, links->scratch };
	link->timer = (struct loop_timer){ time_is_up, link };
	LIST_INSERT_HEAD(&links->all, link, peers);
	links->count++;
	return link;
}

static void close_end(struct link *link, struct loop_watch *end)
{
	loop_drop(link->links->dialler.loop, end);
}

void link_close_server(struct link *link)
{
	close_end(link, &link->server);
}

static void destroy(struct link *link)
{
	link_set_limit(link, 0);
	dial_drop(&link->dial);
	init_request_drop(&link->request);
	close_end(link, &link->client);
	close_end(link, &link->server);
	stream_reset(&link->up, STREAM_IDLE);
	stream_reset(&link->down, STREAM_IDLE);
	LIST_REMOVE(link, peers);
	link->links->count--;
	free(link);
}

static int watch_end(struct link *link, struct loop_watch *end, const struct stream *reader,
		     const struct stream *writer)
{
	uint32_t events = (reader->state == STREAM_READING ? EPOLLIN : 0) |
			  (writer->state == STREAM_WRITING ? EPOLLOUT : 0);

	return end->fd < 0 ? 0 : loop_watch(link->links->dialler.loop, end, events);
}

void link_run(void *data)
{
	struct link *link = data;

	(link->published ? &link->up : &link->down)->sink_gone = link->links->jar_ended;
	for (void (*ran)(struct link *) = NULL; link->step && link->step != ran;) {
		ran = link->step;
		ran(link);
	}
	if (link->step && (watch_end(link, &link->client, &link->up, &link->down) < 0 ||
			   watch_end(link, &link->server, &link->down, &link->up) < 0))
		link_abort(link);
	if (!link->step)
		destroy(link);
}

void link_dial(struct link *link, struct dial_target target)
{
	target.wake = link_run;
	target.data = link;
	link_close_server(link);
	link->dial = dial_start(&link->links->dialler, &target);
}

struct stream *link_stream_from_jar(struct link *link)
{
	return link->published ? &link->down : &link->up;
}

const struct dial_result *link_dialled(struct link *link)
{
	struct dial_result *result = dial_result(link->dial);
	struct door_use *use = link->use;

	if (result->state != DIAL_CONNECTED)
		return result;
	link->server.fd = fd_take(&result->fd);
	link->up.counter = link->down.counter = use ? &use->received : NULL;
	if (use) {
		link_stream_from_jar(link)->counter = &use->sent;
		use->connections++;
	}
	return result;
}

void link_set_limit(struct link *link, uint64_t delay)
{
	link->late = false;
	if (delay)
		loop_timer_start(link->links->dialler.loop, &link->timer, delay);
	else
		loop_timer_stop(link->links->dialler.loop, &link->timer);
}

void link_abort(struct link *link)
{
	const struct stream *stream = link_stream_from_jar(link);

	/* While the sender lives, the reset tells it. */
	if (link->links->jar_ended && link->use)
		link->use->lost += stream_waiting(stream) + tcp_unsent(*stream->sink);
	tcp_reset_on_close(link->client.fd);
	if (link->server.fd >= 0)
		tcp_reset_on_close(link->server.fd);
	link->step = NULL;
}

/*
 * One end has failed: deliver what came from it, then pass the reset on. A reset drops what is
 * unsent, and no event tells when that is nothing, so this step runs on a tick.
 */
static void pass_reset_on(struct link *link)
{
	struct stream *stream = link->up.state == STREAM_IDLE ? &link->down : &link->up;
	/* What the jar sent last has as long as any other delivery. */
	bool late = clock_now() - link->failed_at > RESET_TIME &&
		    !(link->links->jar_ended && stream == link_stream_from_jar(link));

	stream_copy(stream);
	if (late || stream->state == STREAM_SINK_FAILED ||
	    (stream_stopped(stream) && !tcp_unsent(*stream->sink)))
		link_abort(link);
	else
		link_set_limit(link, RESET_TICK);
}

static void copy(struct stream *stream)
{
	if (stream->state == STREAM_READY && stream_copy(stream) == STREAM_ENDED)
		shutdown(*stream->sink, SHUT_WR);
}

/* Whether the end that @from reads and @to writes has failed. If so, @to stops for good. */
static bool has_failed(const struct stream *from, struct stream *to)
{
	if (from->state != STREAM_SOURCE_FAILED && to->state != STREAM_SINK_FAILED)
		return false;
	stream_reset(to, STREAM_IDLE);
	return true;
}

static void relay(struct link *link)
{
	struct stream *up = &link->up, *down = &link->down;

	copy(up);
	/* A failed write uses the socket's error up, and a read would now look like a clean end. */
	if (up->state != STREAM_SINK_FAILED)
		copy(down);
	if (has_failed(up, down) || has_failed(down, up)) {
		link->failed_at = clock_now();
		link->step = pass_reset_on;
	} else if (up->state == STREAM_ENDED && down->state == STREAM_ENDED) {
		link->step = NULL;
	}
}

void link_begin_tunnel(struct link *link, struct buf *first)
{
	const struct body endless = { .state = BODY_ENDLESS };

	stream_start(&link->up, NULL, endless);
	stream_start(&link->down, first, endless);
	link_set_limit(link, 0);
	link->step = relay;
}

static void await_server(struct link *link)
{
	const struct dial_result *result = link_dialled(link);

	if (result->state == DIAL_PENDING)
		return;
	if (result->state == DIAL_CONNECTED) {
		link_begin_tunnel(link, NULL);
	} else {
		counters_fail(link->use, result->cause);
		link_abort(link);
	}
	dial_drop(&link->dial);
}

char *links_describe_full(const struct links *links)
{
	return xasprintf("%zu connections are open already, which is the limit", links->max);
}

void links_note_full(const struct links *links, struct door_use *use)
{
	AUTO_FREE char *cause = links_describe_full(links);

	counters_fail(use, cause);
}

static struct link *open_port_link(struct links *links, int client, struct door_use *use)
{
	struct link *link = link_open(links, client, sizeof(*link));

	link->use = use;
	link->step = await_server;
	return link;
}

void link_serve_port(struct links *links, int client, struct door_use *use,
		     struct dial_target target)
{
	if (links->count >= links->max) {
		links_note_full(links, use);
		tcp_reset_on_close(client);
		fd_close(&client);
		return;
	}

	struct link *link = open_port_link(links, client, use);

	link->published = target.inside;
	link_dial(link, target);
	link_run(link);
}

void link_serve_dialled(struct links *links, int client, struct door_use *use, struct dial *dial)
{
	struct link *link = open_port_link(links, client, use);

	link->dial = dial;
	link_run(link);
}
