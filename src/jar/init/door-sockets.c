#include "jar/init/door-sockets.h"

#include <errno.h>
#include <poll.h>
#include <string.h>

#include "base/channel.h"
#include "base/fd.h"
#include "proxy/messages.h"
#include "proxy/tcp.h"
#include "watch/watcher.h"

/* How long the doorman may keep silent before init stops waiting for its last refusals. */
#define LAST_WORD_MILLISECONDS 5000

struct door_sockets {
	struct loop *loop;
	struct loop_watch doorman; /* not watched once it has no more to say */
	struct watcher *watcher;
};

static void list_refusal(struct door_sockets *door_sockets, const struct message *message)
{
	struct door_refusal refusal;

	if (message->len != sizeof(refusal))
		return;
	memcpy(&refusal, message->data, sizeof(refusal));
	refusal.host[sizeof(refusal.host) - 1] = '\0';
	watcher_note_refusal(door_sockets->watcher, refusal.host, refusal.port,
			     refusal.client_port);
}

/* If the doorman is gone, it is the supervisor that says so. */
static void hear_doorman(void *data, uint32_t events)
{
	AUTO_MESSAGE struct message message = MESSAGE_INIT;
	struct door_sockets *door_sockets = data;
	int channel = door_sockets->doorman.fd;

	(void)events;
	if (channel_receive(channel, &message) < 0 || message.type == DOOR_NO_MORE) {
		loop_watch(door_sockets->loop, &door_sockets->doorman, 0);
	} else if (message.type == DOOR_REFUSED) {
		list_refusal(door_sockets, &message);
		channel_send(channel, DOOR_ANSWER, 0);
	} else if (message.type == DOOR_MAKE_SOCKET) {
		AUTO_CLOSE int fd = tcp_socket(message.value == AF_INET ? AF_INET : AF_INET6);

		if (fd < 0 || channel_send_fd(channel, DOOR_ANSWER, 0, fd) < 0)
			channel_send(channel, DOOR_ANSWER, errno);
	}
}

static int hand_over(int channel, int family, uint16_t port, int index, struct error *error)
{
	AUTO_CLOSE int fd = tcp_listen(family, &port);

	/* The host has no IPv6, and so neither has the jar. */
	if (fd < 0 && family == AF_INET6 && (errno == EAFNOSUPPORT || errno == EADDRNOTAVAIL))
		return 0;
	if (fd < 0 || channel_send_fd(channel, DOOR_LISTENER, index, fd) < 0)
		return error_set(error, errno, "cannot open a door on port %u in the jar", port);
	return 0;
}

static int open_doors(const struct doors *doors, int channel, struct error *error)
{
	if (doors->proxy_port &&
	    hand_over(channel, AF_INET, doors->proxy_port, DOOR_PROXY, error) < 0)
		return -1;
	for (size_t i = 0; i < doors->forwards.len; i++) {
		uint16_t port = doors->forwards.items[i].jar_port;

		if (hand_over(channel, AF_INET, port, (int)i, error) < 0 ||
		    hand_over(channel, AF_INET6, port, (int)i, error) < 0)
			return -1;
	}
	return 0;
}

struct door_sockets *door_sockets_open(const struct plan *plan, struct loop *loop, int jar_end,
				       struct watcher *watcher, struct error *error)
{
	AUTO_FREE struct door_sockets *door_sockets = xcalloc(1, sizeof(*door_sockets));
	AUTO_CLOSE int channel = jar_end;

	*door_sockets =
		(struct door_sockets){ loop, { channel, hear_doorman, door_sockets }, watcher };
	if (open_doors(&plan->doors, channel, error) < 0)
		return NULL;
	if (loop_watch(loop, &door_sockets->doorman, EPOLLIN) < 0) {
		error_fill(error, errno, "cannot listen to the doorman");
		return NULL;
	}
	fd_take(&channel);
	return TAKE(door_sockets);
}

void door_sockets_close(struct door_sockets *door_sockets)
{
	if (!door_sockets)
		return;

	struct pollfd doorman = { .fd = door_sockets->doorman.fd, .events = POLLIN };

	channel_send(doorman.fd, DOOR_JAR_ENDED, 0);
	while (door_sockets->doorman.events && poll(&doorman, 1, LAST_WORD_MILLISECONDS) > 0)
		hear_doorman(door_sockets, EPOLLIN);
	loop_watch(door_sockets->loop, &door_sockets->doorman, 0);
	fd_close(&door_sockets->doorman.fd);
	free(door_sockets);
}
