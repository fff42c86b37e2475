#include "jar/init/door-sockets.h"

#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <string.h>

#include "base/channel.h"
#include "base/fd.h"
#include "base/tcp.h"
#include "proxy/messages.h"
#include "watch/watcher.h"

/* How long the proxy may keep silent before init stops waiting for its last refusals. */
#define SILENCE_MILLISECONDS 5000

struct door_sockets {
	struct loop *loop;
	struct loop_watch proxy; /* not watched once it has no more to say */
	struct watcher *watcher;
	struct knocks knocks;
};

static void list_refusal(struct door_sockets *doors, const struct message *message)
{
	struct door_refusal refusal;

	if (message->len != sizeof(refusal))
		return;
	memcpy(&refusal, message->data, sizeof(refusal));
	refusal.host[sizeof(refusal.host) - 1] = '\0';
	watcher_note_refusal(doors->watcher, refusal.host, refusal.port, refusal.client_port);
}

/* If the proxy is gone, it is the supervisor that says so. */
static void on_message(void *data, uint32_t events)
{
	AUTO_MESSAGE struct message message = MESSAGE_INIT;
	struct door_sockets *doors = data;
	int channel = doors->proxy.fd;

	(void)events;
	if (channel_receive(channel, &message) < 0 || message.type == DOOR_NO_MORE) {
		loop_watch(doors->loop, &doors->proxy, 0);
	} else if (message.type == DOOR_REFUSED) {
		list_refusal(doors, &message);
		channel_send(channel, DOOR_ANSWER, 0);
	} else if (message.type == DOOR_MAKE_SOCKET) {
		AUTO_CLOSE int fd = tcp_socket(message.value == AF_INET ? AF_INET : AF_INET6);

		if (fd < 0 || channel_send_fd(channel, DOOR_ANSWER, 0, fd) < 0)
			channel_send(channel, DOOR_ANSWER, errno);
	}
}

static int hand_over(int channel, int family, uint16_t port, struct error *error)
{
	AUTO_CLOSE int fd = tcp_listen(family, &port);

	/* The host has no IPv6, and so neither has the jar. */
	if (fd < 0 && family == AF_INET6 && (errno == EAFNOSUPPORT || errno == EADDRNOTAVAIL))
		return 0;
	if (fd < 0 || channel_send_fd(channel, DOOR_LISTENER, DOOR_FORWARD, fd) < 0)
		return error_set(error, errno, "cannot open a door on port %u in the jar", port);
	return 0;
}

static int open_proxy(const struct doors *doors, int channel, struct error *error)
{
	const union tcp_address address = tcp_address(
		AF_INET, &(in_addr_t){ inet_addr(doors->proxy_address) }, doors->proxy_port);
	AUTO_CLOSE int fd = tcp_socket(AF_INET);

	if (fd < 0 || tcp_bind(fd, &address) < 0 || listen(fd, SOMAXCONN) < 0 ||
	    channel_send_fd(channel, DOOR_LISTENER, DOOR_ALLOW, fd) < 0)
		return error_set(error, errno, "cannot open a door on port %u in the jar",
				 doors->proxy_port);
	return 0;
}

static int open_doors(const struct doors *doors, int channel, struct error *error)
{
	if (doors->proxy_port && open_proxy(doors, channel, error) < 0)
		return -1;
	FOR_EACH(forward, &doors->forwards)
		if (forward->kind == FORWARD_PORT &&
		    (hand_over(channel, AF_INET, forward->jar_port, error) < 0 ||
		     hand_over(channel, AF_INET6, forward->jar_port, error) < 0))
			return -1;
	return 0;
}

static int share_entrances(struct knocks *knocks, int channel)
{
	FOR_EACH(fd, &knocks->entrances->listeners)
		if (channel_send_fd(channel, DOOR_LISTENER, DOOR_FORWARD, *fd) < 0)
			return -1;
	if (knocks->entrances->log < 0)
		return 0;

	AUTO_CLOSE int fd = knocks_start(knocks);

	return fd < 0 ? -1 : channel_send_fd(channel, DOOR_KNOCKS, 0, fd);
}

struct door_sockets *door_sockets_open(struct init *init, int jar_end, struct error *error)
{
	AUTO_FREE struct door_sockets *doors = xcalloc(1, sizeof(*doors));
	const struct doors *planned = &init->jar->plan->doors;
	AUTO_CLOSE int channel = jar_end;

	*doors = (struct door_sockets){ &init->loop,
					{ channel, on_message, doors },
					init->watcher,
					{ planned, &init->entrances, &init->loop } };
	if (open_doors(planned, channel, error) < 0)
		return NULL;
	if (share_entrances(&doors->knocks, channel) < 0 ||
	    loop_watch(doors->loop, &doors->proxy, EPOLLIN) < 0) {
		error_fill(error, errno, "cannot listen to the proxy");
		return NULL;
	}
	fd_take(&channel);
	return TAKE(doors);
}

void door_sockets_close(struct door_sockets *doors)
{
	if (!doors)
		return;

	struct pollfd proxy = { .fd = doors->proxy.fd, .events = POLLIN };

	knocks_stop(&doors->knocks);
	channel_send(proxy.fd, DOOR_JAR_ENDED, 0);
	while (doors->proxy.events && poll(&proxy, 1, SILENCE_MILLISECONDS) > 0)
		on_message(doors, EPOLLIN);
	loop_drop(doors->loop, &doors->proxy);
	free(doors);
}
