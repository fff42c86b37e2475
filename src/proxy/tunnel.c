#include "proxy/tunnel.h"

#include "base/clock.h"
#include "proxy/tcp.h"

/* How long the survivor of a reset has to take what the other end had sent before it. */
#define SALVAGE_TIME (2 * SECOND)
#define SALVAGE_TICK (5 * MILLISECOND)

/*
 * One end has failed: deliver what came from it, then pass the reset on. A reset drops what is
 * unsent, and no event tells when that is nothing, so this step runs on a tick.
 */
static void salvage(struct link *link)
{
	struct lane *lane = link->up.state == LANE_IDLE ? &link->down : &link->up;
	/* What the jar sent last has as long as any other delivery. */
	bool late = clock_now() - link->failed_at > SALVAGE_TIME &&
		    !(link->links->jar_ended && lane == link_lane_from_jar(link));

	lane_pump(lane);
	if (late || lane->state == LANE_SINK_FAILED ||
	    (lane_stopped(lane) && !tcp_unsent(*lane->sink)))
		link_abort(link);
	else
		link_set_limit(link, SALVAGE_TICK);
}

static void pump(struct lane *lane)
{
	if (lane->state == LANE_READY && lane_pump(lane) == LANE_ENDED)
		shutdown(*lane->sink, SHUT_WR);
}

/* Whether the end that @from reads and @to writes has failed. If so, @to stops for good. */
static bool has_failed(const struct lane *from, struct lane *to)
{
	if (from->state != LANE_SOURCE_FAILED && to->state != LANE_SINK_FAILED)
		return false;
	lane_reset(to, LANE_IDLE);
	return true;
}

static void relay(struct link *link)
{
	struct lane *up = &link->up, *down = &link->down;

	pump(up);
	/* A failed write uses the socket's error up, and a read would now look like a clean end. */
	if (up->state != LANE_SINK_FAILED)
		pump(down);
	if (has_failed(up, down) || has_failed(down, up)) {
		link->failed_at = clock_now();
		link->step = salvage;
	} else if (up->state == LANE_ENDED && down->state == LANE_ENDED) {
		link->step = NULL;
	}
}

void tunnel_begin(struct link *link, struct buf *greeting)
{
	const struct body endless = { .state = BODY_ENDLESS };

	lane_start(&link->up, NULL, endless);
	lane_start(&link->down, greeting, endless);
	link_set_limit(link, 0);
	link->step = relay;
}

static void await_server(struct link *link)
{
	const struct dial_result *result = link_dialled(link);

	if (result->state == DIAL_PENDING)
		return;
	if (result->state == DIAL_CONNECTED) {
		tunnel_begin(link, NULL);
	} else {
		meter_fail(link->use, result->cause);
		link_abort(link);
	}
	dial_drop(&link->dial);
}

void tunnel_serve(struct links *links, int client, struct door_use *use, const struct host *host)
{
	struct link *link = link_open(links, client, sizeof(*link));

	link->use = use;
	link->published = use->kind == DOOR_PUBLISH;
	link_dial(link, (struct dial_order){
				.host = host,
				.port = link->published ? use->jar_port : use->port,
				.inside = link->published,
			});
	link->step = await_server;
	link_run(link);
}
