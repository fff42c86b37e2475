#include "proxy/link.h"

#include "base/fd.h"
#include "proxy/tcp.h"

static void wake_lanes(struct lane *reader, struct lane *writer, uint32_t events)
{
	if (reader->state == LANE_READING && events & (EPOLLIN | EPOLLERR | EPOLLHUP))
		reader->state = LANE_READY;
	if (writer->state == LANE_WRITING && events & (EPOLLOUT | EPOLLERR | EPOLLHUP))
		writer->state = LANE_READY;
}

static void client_ready(void *data, uint32_t events)
{
	struct link *link = data;

	wake_lanes(&link->up, &link->down, events);
	link_run(link);
}

static void server_ready(void *data, uint32_t events)
{
	struct link *link = data;

	wake_lanes(&link->down, &link->up, events);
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
	link->up = (struct lane){ LANE_IDLE, &link->client.fd, &link->server.fd, links->scratch };
	link->down = (struct lane){ LANE_IDLE, &link->server.fd, &link->client.fd, links->scratch };
	link->timer = (struct loop_timer){ time_is_up, link };
	LIST_INSERT_HEAD(&links->all, link, peers);
	links->count++;
	return link;
}

static void close_end(struct link *link, struct loop_watch *end)
{
	loop_watch(link->links->dialler.loop, end, 0);
	fd_close(&end->fd);
}

void link_close_server(struct link *link)
{
	close_end(link, &link->server);
}

static void destroy(struct link *link)
{
	link_set_limit(link, 0);
	dial_drop(&link->dial);
	errand_drop(&link->errand);
	close_end(link, &link->client);
	close_end(link, &link->server);
	lane_reset(&link->up, LANE_IDLE);
	lane_reset(&link->down, LANE_IDLE);
	LIST_REMOVE(link, peers);
	link->links->count--;
	free(link);
}

static int watch_end(struct link *link, struct loop_watch *end, const struct lane *reader,
		     const struct lane *writer)
{
	uint32_t events = (reader->state == LANE_READING ? EPOLLIN : 0) |
			  (writer->state == LANE_WRITING ? EPOLLOUT : 0);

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

void link_dial(struct link *link, struct dial_order order)
{
	order.wake = link_run;
	order.data = link;
	link_close_server(link);
	link->dial = dial_start(&link->links->dialler, &order);
}

struct lane *link_lane_from_jar(struct link *link)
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
		link_lane_from_jar(link)->counter = &use->sent;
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
	const struct lane *lane = link_lane_from_jar(link);

	/* While the sender lives, the reset tells it. */
	if (link->links->jar_ended && link->use)
		link->use->lost += lane_waiting(lane) + tcp_unsent(*lane->sink);
	tcp_spoil(link->client.fd);
	if (link->server.fd >= 0)
		tcp_spoil(link->server.fd);
	link->step = NULL;
}
