/* One loop, which accepts at every door and carries the connections. */
#include "proxy/proxy-main.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/channel.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/libc.h"
#include "base/say.h"
#include "base/tcp.h"
#include "proxy/delivery.h"
#include "proxy/forwarder.h"
#include "proxy/http/session.h"
#include "proxy/name-check.h"

#define LINKS_MAX 4096
#define SPARE_DESCRIPTORS 64 /* for channels, look-ups and the racing of addresses */
#define ACCEPT_BATCH 32
#define ACCEPT_PAUSE (50 * MILLISECOND)
#define CHECK_MILLISECONDS 10
/* Enough turns of the loop to accept a full backlog and to read from every link. */
#define CATCH_UP_STEPS (2 * LINKS_MAX / ACCEPT_BATCH)
/* After so many links at once, the heap is worth giving back. */
#define MANY_LINKS 64

struct door_listener {
	struct proxy *proxy;
	struct loop_watch watch;
	struct loop_timer pause;
	enum door_kind kind;
	struct door_use *use; /* of a published port */
	SLIST_ENTRY(door_listener) peers;
};

struct proxy {
	struct loop loop;
	struct links links;
	struct forwarder forwarder;
	bool had_many_links;
	SLIST_HEAD(, door_listener) listeners;
	struct loop_watch supervisor, init;
	bool init_waits; /* for DOOR_NO_MORE */
	bool finishing, must_end;
	struct delivery delivery;
	int failure; /* an errno value */
};

static const struct host localhost = { .family = AF_UNSPEC, .text = "localhost" };

static void serve_proxy_client(struct links *links, int client, uint16_t client_port)
{
	if (links->count < links->max) {
		session_serve(links, client, client_port);
		return;
	}

	AUTO_FREE char *cause = links_describe_full(links);

	session_refuse(client, cause);
	fd_close(&client);
}

static void serve_client(struct door_listener *listener, int client, const union tcp_address *peer)
{
	struct proxy *proxy = listener->proxy;
	struct door_use *use = listener->use;

	proxy->had_many_links |= proxy->links.count >= MANY_LINKS;
	if (listener->kind == DOOR_ALLOW)
		serve_proxy_client(&proxy->links, client, tcp_port(peer));
	else if (listener->kind == DOOR_FORWARD)
		forwarder_serve(&proxy->forwarder, client, peer);
	else
		link_serve_port(&proxy->links, client, use,
				(struct dial_target){ &localhost, use->jar_port, .inside = true });
}

static void resume_listener(void *data)
{
	struct door_listener *listener = data;

	if (loop_watch(&listener->proxy->loop, &listener->watch, EPOLLIN) < 0)
		listener->proxy->failure = errno;
}

static void accept_clients(void *data, uint32_t events)
{
	struct door_listener *listener = data;
	struct loop *loop = &listener->proxy->loop;

	(void)events;
	for (int i = 0; i < ACCEPT_BATCH; i++) {
		union tcp_address peer = { .v6 = { 0 } };
		int client = accept4(listener->watch.fd, &peer.any, &(socklen_t){ sizeof(peer) },
				     SOCK_NONBLOCK | SOCK_CLOEXEC);

		if (client >= 0) {
			serve_client(listener, client, &peer);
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

static void add_listener(struct proxy *proxy, int fd, enum door_kind kind, struct door_use *use)
{
	struct door_listener *listener = xcalloc(1, sizeof(*listener));

	*listener = (struct door_listener){
		proxy, { fd, accept_clients, listener }, { resume_listener, listener }, kind, use
	};
	SLIST_INSERT_HEAD(&proxy->listeners, listener, peers);
	resume_listener(listener);
}

static void note_jar_end(struct proxy *proxy)
{
	proxy->links.jar_ended = true;
	for (struct door_listener *at = SLIST_FIRST(&proxy->listeners); at;
	     at = SLIST_NEXT(at, peers)) {
		if (at->kind != DOOR_PUBLISH)
			continue;
		loop_timer_stop(&proxy->loop, &at->pause);
		loop_drop(&proxy->loop, &at->watch);
	}
}

static void on_init(void *data, uint32_t events)
{
	AUTO_MESSAGE struct message message = MESSAGE_INIT;
	struct proxy *proxy = data;
	struct init_requests *requests = &proxy->links.dialler.init;

	(void)events;
	if (channel_receive(proxy->init.fd, &message) < 0) {
		/* With EMFILE, the message was read and only its socket was lost. */
		if (errno == EMFILE && init_requests_pending(requests)) {
			init_requests_answer(requests, -1, EMFILE);
			return;
		}
		proxy->failure = errno == EPIPE ? 0 : errno;
		loop_watch(&proxy->loop, &proxy->init, 0);
		init_requests_abandon(requests);
	} else if (message.type == DOOR_LISTENER) {
		add_listener(proxy, fd_take(&message.fd),
			     message.value == DOOR_ALLOW ? DOOR_ALLOW : DOOR_FORWARD, NULL);
	} else if (message.type == DOOR_KNOCKS) {
		if (forwarder_take_knocks(&proxy->forwarder, fd_take(&message.fd)) < 0)
			proxy->failure = errno;
	} else if (message.type == DOOR_ANSWER) {
		init_requests_answer(requests, fd_take(&message.fd), message.value);
	} else if (message.type == DOOR_JAR_ENDED) {
		note_jar_end(proxy);
		proxy->init_waits = true;
	}
}

/* DOOR_FINISH is all that it ever says before it hangs up. */
static void on_supervisor(void *data, uint32_t events)
{
	AUTO_MESSAGE struct message message = MESSAGE_INIT;
	struct proxy *proxy = data;

	(void)events;
	if (channel_receive(proxy->supervisor.fd, &message) == 0) {
		proxy->delivery.patient = message.value;
	} else {
		loop_watch(&proxy->loop, &proxy->supervisor, 0);
		proxy->must_end = true;
	}
	note_jar_end(proxy);
	proxy->finishing = true;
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

static void open_doors(struct proxy *proxy, const struct published_port *ports)
{
	const struct doors *doors = proxy->links.doors;
	struct counters *counters = &proxy->links.counters;

	counters_open(counters, doors->forwards.len + doors->direct.len + doors->publications.len);
	FOR_EACH(forward, &doors->forwards)
		forwarder_entry(&proxy->links, forward, forward->jar_port);
	for (size_t i = 0; i < doors->publications.len; i++) {
		const struct publication *asked = &doors->publications.items[i];
		struct door_use *use = counters_entry(counters, DOOR_PUBLISH, "127.0.0.1",
						      ports[i].port, asked->jar_port);

		add_listener(proxy, ports[i].fd, DOOR_PUBLISH, use);
		/* Programs read this line: see belljar-doors(7). */
		if (!asked->host_port)
			say("published port %u at 127.0.0.1:%u", asked->jar_port, ports[i].port);
	}
}

static int set_up(struct proxy *proxy, const struct proxy_config *config)
{
	proxy->links.doors = &config->doors;
	proxy->links.dialler.loop = &proxy->loop;
	proxy->links.max = room_for_links(&config->doors);
	proxy->forwarder.links = &proxy->links;
	proxy->supervisor = (struct loop_watch){ PROXY_CHANNEL, on_supervisor, proxy };
	proxy->init = (struct loop_watch){ config->init, on_init, proxy };
	init_requests_init(&proxy->links.dialler.init, config->init);
	if (loop_open(&proxy->loop) < 0 ||
	    resolver_open(&proxy->links.dialler.resolver, &proxy->loop,
			  config->doors.shares_loopback ? -1 : config->files) < 0 ||
	    loop_watch(&proxy->loop, &proxy->supervisor, EPOLLIN) < 0 ||
	    loop_watch(&proxy->loop, &proxy->init, EPOLLIN) < 0)
		return -1;
	proxy->links.scratch = xreallocarray(NULL, STREAM_SCRATCH, 1);
	open_doors(proxy, config->published);
	return 0;
}

static void step(struct proxy *proxy, bool wait)
{
	if (loop_step(&proxy->loop, wait) < 0)
		proxy->failure = errno;
}

static bool has_work(struct proxy *proxy, int milliseconds)
{
	return poll(&(struct pollfd){ .fd = proxy->loop.epoll, .events = POLLIN }, 1,
		    milliseconds) > 0;
}

/* Takes in the clients that connected, wrote and exited before we got to them. */
static void catch_up(struct proxy *proxy)
{
	for (int i = 0; i < CATCH_UP_STEPS && has_work(proxy, 0); i++)
		step(proxy, false);
}

static void answer_jar_ended(struct proxy *proxy)
{
	catch_up(proxy);
	if (init_requests_pending(&proxy->links.dialler.init))
		return;
	channel_send(proxy->init.fd, DOOR_NO_MORE, 0);
	proxy->init_waits = false;
}

/* No event tells that a peer has acknowledged, so the links are checked now and then. */
static void deliver(struct proxy *proxy)
{
	uint64_t spoke_at = clock_now();

	catch_up(proxy);
	forwarder_drop_admissions(&proxy->forwarder);
	while (!proxy->must_end && delivery_goes_on(&proxy->delivery, &proxy->links)) {
		uint64_t next = clock_now() + CHECK_MILLISECONDS * MILLISECOND;

		while (proxy->links.count && clock_now() < next) {
			has_work(proxy, CHECK_MILLISECONDS);
			step(proxy, false);
		}
		if (next - spoke_at > SECOND) {
			channel_send(proxy->supervisor.fd, DOOR_DELIVERING, 0);
			spoke_at = next;
		}
	}
	if (delivery_end(&proxy->links))
		channel_send(proxy->supervisor.fd, DOOR_CUT, 0);
}

int proxy_serve(const struct proxy_config *config, struct error *error)
{
	/* It is never freed, as threads may still be looking names up when this returns. */
	struct proxy *proxy = xcalloc(1, sizeof(*proxy));

	if (set_up(proxy, config) < 0)
		return error_set(error, errno, "cannot start the loop that serves the doors");
	if (names_check(&config->doors.forwards.names, &proxy->links.dialler.resolver, &proxy->loop,
			&proxy->finishing, error) < 0)
		return -1;
	channel_send(PROXY_CHANNEL, DOOR_READY, 0);
	while (!proxy->finishing && !proxy->failure) {
		step(proxy, true);
		if (proxy->init_waits)
			answer_jar_ended(proxy);
		if (proxy->had_many_links && !proxy->links.count) {
			libc_trim_heap();
			proxy->had_many_links = false;
		}
	}
	if (proxy->failure)
		return error_set(error, proxy->failure, "cannot serve the doors");
	deliver(proxy);

	const struct traffic *traffic = counters_close(&proxy->links.counters);

	channel_send_data(PROXY_CHANNEL, DOOR_TRAFFIC, (int)MIN(traffic->unlisted, INT_MAX),
			  traffic->items, traffic->len * sizeof(*traffic->items));
	return 0;
}
