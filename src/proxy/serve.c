#include "proxy/serve.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/channel.h"
#include "base/clock.h"
#include "base/fd.h"
#include "proxy/delivery.h"
#include "proxy/proxy.h"
#include "proxy/tcp.h"
#include "proxy/tunnel.h"

#define LINKS_MAX 4096
#define SPARE_DESCRIPTORS 64 /* for channels, look-ups and the racing of addresses */
#define ACCEPT_BATCH 32
#define ACCEPT_PAUSE (50 * MILLISECOND)
#define SURVEY_MILLISECONDS 10
/* Enough turns of the loop to accept a full backlog and to read from every link. */
#define SETTLE_STEPS (2 * LINKS_MAX / ACCEPT_BATCH)
/* After so many links at once, the heap is worth giving back. */
#define CROWD 64

struct listener {
	struct lodge *lodge;
	struct loop_watch watch;
	struct loop_timer pause;
	struct door_use *use; /* NULL for the proxy */
	const struct host *host;
	SLIST_ENTRY(listener) peers;
};

struct lodge {
	struct loop loop;
	struct links links;
	size_t links_max;
	bool was_crowded;
	SLIST_HEAD(, listener) listeners;
	struct loop_watch supervisor, init;
	bool init_waits; /* for DOOR_NO_MORE */
	bool finishing, dismissed;
	struct delivery delivery;
	int failure; /* an errno value */
};

static const struct host localhost = { .family = AF_UNSPEC, .text = "localhost" };

static void turn_away(struct listener *listener, int client)
{
	AUTO_FREE char *cause = xasprintf("%zu connections are open already, which is the limit",
					  listener->lodge->links_max);

	if (listener->use) {
		meter_fail(listener->use, cause);
		tcp_spoil(client);
	} else {
		proxy_turn_away(client, cause);
	}
	fd_close(&client);
}

static void admit(struct listener *listener, int client, uint16_t client_port)
{
	struct lodge *lodge = listener->lodge;

	lodge->was_crowded |= lodge->links.count >= CROWD;
	if (lodge->links.count >= lodge->links_max)
		turn_away(listener, client);
	else if (listener->use)
		tunnel_serve(&lodge->links, client, listener->use, listener->host);
	else
		proxy_serve(&lodge->links, client, client_port);
}

static void resume_listener(void *data)
{
	struct listener *listener = data;

	if (loop_watch(&listener->lodge->loop, &listener->watch, EPOLLIN) < 0)
		listener->lodge->failure = errno;
}

static void accept_clients(void *data, uint32_t events)
{
	struct listener *listener = data;
	struct loop *loop = &listener->lodge->loop;

	(void)events;
	for (int i = 0; i < ACCEPT_BATCH; i++) {
		union tcp_address peer = { .v6 = { 0 } };
		int client = accept4(listener->watch.fd, &peer.any, &(socklen_t){ sizeof(peer) },
				     SOCK_NONBLOCK | SOCK_CLOEXEC);

		if (client >= 0) {
			admit(listener, client, tcp_port(&peer));
			continue;
		}
		/* Out of descriptors, the listener stays readable, and we would spin on it. */
		if (errno != EAGAIN && errno != ECONNABORTED) {
			loop_watch(loop, &listener->watch, 0);
			loop_timer_start(loop, &listener->pause, ACCEPT_PAUSE);
		}
		return;
	}
}

static void add_listener(struct lodge *lodge, int fd, struct door_use *use, const struct host *host)
{
	struct listener *listener = xcalloc(1, sizeof(*listener));

	*listener = (struct listener){
		lodge, { fd, accept_clients, listener }, { resume_listener, listener }, use, host
	};
	SLIST_INSERT_HEAD(&lodge->listeners, listener, peers);
	resume_listener(listener);
}

static struct door_use *forward_entry(struct lodge *lodge, const struct forward *forward)
{
	return meter_entry(&lodge->links.meter, DOOR_FORWARD, forward->host.text, forward->port,
			   forward->jar_port);
}

static void add_jar_listener(struct lodge *lodge, int fd, int index)
{
	const struct doors *doors = lodge->links.doors;

	if (index == DOOR_PROXY)
		add_listener(lodge, fd, NULL, NULL);
	else
		add_listener(lodge, fd, forward_entry(lodge, &doors->forwards.items[index]),
			     &doors->forwards.items[index].host);
}

static void note_jar_end(struct lodge *lodge)
{
	lodge->links.jar_ended = true;
	for (struct listener *at = SLIST_FIRST(&lodge->listeners); at; at = SLIST_NEXT(at, peers)) {
		if (!at->use || at->use->kind != DOOR_PUBLISH)
			continue;
		loop_timer_stop(&lodge->loop, &at->pause);
		loop_watch(&lodge->loop, &at->watch, 0);
		fd_close(&at->watch.fd);
	}
}

static void hear_init(void *data, uint32_t events)
{
	AUTO_MESSAGE struct message message = MESSAGE_INIT;
	struct lodge *lodge = data;
	struct errands *errands = &lodge->links.dialler.errands;

	(void)events;
	if (channel_receive(lodge->init.fd, &message) < 0) {
		/* With EMFILE, the message was read and only its socket was lost. */
		if (errno == EMFILE && errands_pending(errands)) {
			errands_answer(errands, -1, EMFILE);
			return;
		}
		lodge->failure = errno == EPIPE ? 0 : errno;
		loop_watch(&lodge->loop, &lodge->init, 0);
		errands_abandon(errands);
	} else if (message.type == DOOR_LISTENER) {
		add_jar_listener(lodge, fd_take(&message.fd), message.value);
	} else if (message.type == DOOR_ANSWER) {
		errands_answer(errands, fd_take(&message.fd), message.value);
	} else if (message.type == DOOR_JAR_ENDED) {
		note_jar_end(lodge);
		lodge->init_waits = true;
	}
}

/* DOOR_FINISH is all that it ever says before it hangs up. */
static void hear_supervisor(void *data, uint32_t events)
{
	AUTO_MESSAGE struct message message = MESSAGE_INIT;
	struct lodge *lodge = data;

	(void)events;
	if (channel_receive(lodge->supervisor.fd, &message) == 0) {
		lodge->delivery.patient = message.value;
	} else {
		loop_watch(&lodge->loop, &lodge->supervisor, 0);
		lodge->dismissed = true;
	}
	note_jar_end(lodge);
	lodge->finishing = true;
}

/* Raises the limit on descriptors, and works out how many links that leaves room for. */
static size_t room_for_links(const struct doors *doors)
{
	size_t spare = SPARE_DESCRIPTORS + 2 * doors->forwards.len + doors->publications.len;
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max }) == 0)
		limit.rlim_cur = limit.rlim_max;
	return limit.rlim_cur < spare + 2 ? 1 : MIN((limit.rlim_cur - spare) / 2, LINKS_MAX);
}

static void open_meter(struct lodge *lodge, const struct bound_port *ports)
{
	const struct doors *doors = lodge->links.doors;
	struct meter *meter = &lodge->links.meter;

	meter_open(meter, doors->forwards.len + doors->publications.len);
	FOR_EACH(forward, &doors->forwards)
		forward_entry(lodge, forward);
	for (size_t i = 0; i < doors->publications.len; i++)
		add_listener(lodge, ports[i].fd,
			     meter_entry(meter, DOOR_PUBLISH, "127.0.0.1", ports[i].port,
					 doors->publications.items[i].jar_port),
			     &localhost);
}

struct lodge *lodge_open(const struct door_orders *orders, int supervisor, struct error *error)
{
	AUTO_FREE struct lodge *lodge = xcalloc(1, sizeof(*lodge));
	const struct doors *doors = &orders->doors;

	lodge->links.doors = doors;
	lodge->links.dialler.loop = &lodge->loop;
	lodge->links_max = room_for_links(doors);
	lodge->supervisor = (struct loop_watch){ supervisor, hear_supervisor, lodge };
	lodge->init = (struct loop_watch){ orders->init, hear_init, lodge };
	errands_init(&lodge->links.dialler.errands, orders->init);
	if (loop_open(&lodge->loop) < 0 ||
	    resolver_open(&lodge->links.dialler.resolver, &lodge->loop, orders->files) < 0 ||
	    loop_watch(&lodge->loop, &lodge->supervisor, EPOLLIN) < 0 ||
	    loop_watch(&lodge->loop, &lodge->init, EPOLLIN) < 0) {
		error_fill(error, errno, "cannot start the loop that serves the doors");
		return NULL;
	}
	lodge->links.scratch = xreallocarray(NULL, LANE_SCRATCH, 1);
	open_meter(lodge, orders->ports.items);
	return TAKE(lodge);
}

static void step(struct lodge *lodge, bool wait)
{
	if (loop_step(&lodge->loop, wait) < 0)
		lodge->failure = errno;
}

static bool has_work(struct lodge *lodge, int milliseconds)
{
	return poll(&(struct pollfd){ .fd = lodge->loop.epoll, .events = POLLIN }, 1,
		    milliseconds) > 0;
}

/* Takes in the clients that connected, wrote and exited before we got to them. */
static void settle(struct lodge *lodge)
{
	for (int i = 0; i < SETTLE_STEPS && has_work(lodge, 0); i++)
		step(lodge, false);
}

static void let_init_go(struct lodge *lodge)
{
	settle(lodge);
	if (errands_pending(&lodge->links.dialler.errands))
		return;
	channel_send(lodge->init.fd, DOOR_NO_MORE, 0);
	lodge->init_waits = false;
}

/* No event tells that a peer has acknowledged, so the links are surveyed now and then. */
static void deliver(struct lodge *lodge)
{
	uint64_t spoke_at = clock_now();

	settle(lodge);
	while (!lodge->dismissed && delivery_goes_on(&lodge->delivery, &lodge->links)) {
		uint64_t next = clock_now() + SURVEY_MILLISECONDS * MILLISECOND;

		while (lodge->links.count && clock_now() < next) {
			has_work(lodge, SURVEY_MILLISECONDS);
			step(lodge, false);
		}
		if (next - spoke_at > SECOND) {
			channel_send(lodge->supervisor.fd, DOOR_DELIVERING, 0);
			spoke_at = next;
		}
	}
	if (delivery_end(&lodge->links))
		channel_send(lodge->supervisor.fd, DOOR_CUT, 0);
}

const struct traffic *lodge_run(struct lodge *lodge, struct error *error)
{
	while (!lodge->finishing && !lodge->failure) {
		step(lodge, true);
		if (lodge->init_waits)
			let_init_go(lodge);
		if (lodge->was_crowded && !lodge->links.count) {
			malloc_trim(0);
			lodge->was_crowded = false;
		}
	}
	if (lodge->failure) {
		error_fill(error, lodge->failure, "cannot serve the doors");
		return NULL;
	}
	deliver(lodge);
	return meter_close(&lodge->links.meter);
}
