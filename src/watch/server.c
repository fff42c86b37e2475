#include "watch/server.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"

#define READ_SIZE 4096

/* A client that has not read this much of its replies gets no more for now. */
#define BACKLOG_MAX (16 << 10)

/* How long the listener rests when there is no descriptor for a client. */
#define ACCEPT_PAUSE (10 * MILLISECOND)

struct server {
	struct loop *loop;
	struct loop_watch listener;
	struct loop_timer pause;
	const struct service *service;
	void *data;
	struct {
		struct client **items; /* oldest first */
		size_t len;
	} clients;
};

static void drop_client(struct client *client)
{
	struct server *server = client->server;
	size_t kept = 0;

	FOR_EACH(other, &server->clients)
		if (*other != client)
			server->clients.items[kept++] = *other;
	server->clients.len = kept;
	if (server->service->gone)
		server->service->gone(server->data, client);
	loop_drop(server->loop, &client->watch);
	buf_clear(&client->in);
	buf_clear(&client->out);
	free(client);
}

static void consume(struct buf *buf, size_t len)
{
	if (!len)
		return;
	memmove(buf->data, buf->data + len, buf->len - len);
	buf_truncate(buf, buf->len - len);
}

/* These two return whether the connection lives on. */
static bool receive(struct client *client)
{
	char bytes[READ_SIZE];
	ssize_t len = recv(client->watch.fd, bytes, sizeof(bytes), 0);

	if (len > 0)
		buf_add(&client->in, bytes, len);
	return len > 0 || (len < 0 && errno == EAGAIN);
}

static bool flush(struct client *client)
{
	if (!client->out.len)
		return true;

	ssize_t len = send(client->watch.fd, client->out.data, client->out.len, MSG_NOSIGNAL);

	if (len < 0)
		return errno == EAGAIN;
	consume(&client->out, len);
	return true;
}

/* Returns whether it stopped only because too many replies are waiting. */
static bool serve(struct client *client)
{
	const struct server *server = client->server;
	size_t at = 0, used = 1;

	for (; used && at < client->in.len && client->out.len < BACKLOG_MAX; at += used)
		used = server->service->serve(server->data, client, client->in.data + at,
					      client->in.len - at);
	consume(&client->in, at);
	return used && client->in.len;
}

static void on_client(void *data, uint32_t events)
{
	struct client *client = data;
	bool alive = client->watch.events == EPOLLOUT || receive(client);
	bool more = alive && serve(client);

	(void)events;
	if (!alive || !flush(client) ||
	    loop_watch(client->server->loop, &client->watch,
		       more || client->out.len ? EPOLLOUT : EPOLLIN) < 0)
		drop_client(client);
}

static void add_client(struct server *server, int fd, pid_t pid)
{
	struct client *client = xcalloc(1, sizeof(*client));

	client->server = server;
	client->pid = pid;
	client->watch = (struct loop_watch){ fd, on_client, client };
	*LIST_ADD(&server->clients) = client;
	if (server->service->connected)
		server->service->connected(server->data, client);
	on_client(client, 0);
}

void server_adopt(struct server *server, int fd, pid_t pid)
{
	const struct service *service = server->service;

	if (server->clients.len == service->clients_max) {
		if (service->full) {
			send(fd, service->full, strlen(service->full), MSG_NOSIGNAL);
			fd_close(&fd);
			return;
		}
		drop_client(server->clients.items[0]);
	}
	add_client(server, fd, pid);
}

static bool accept_client(struct server *server)
{
	int fd = accept4(server->listener.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct ucred peer = { 0 };

	if (fd < 0) {
		if (errno != EAGAIN && errno != ECONNABORTED) {
			loop_watch(server->loop, &server->listener, 0);
			loop_timer_start(server->loop, &server->pause, ACCEPT_PAUSE);
		}
		return false;
	}
	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	server_adopt(server, fd, peer.pid);
	return true;
}

static void on_listener(void *data, uint32_t events)
{
	(void)events;
	accept_client(data);
}

static void on_pause_over(void *data)
{
	struct server *server = data;

	if (loop_watch(server->loop, &server->listener, EPOLLIN) < 0)
		loop_timer_start(server->loop, &server->pause, ACCEPT_PAUSE);
}

struct server *server_open(struct loop *loop, int listener, const struct service *service,
			   void *data)
{
	struct server *server = xcalloc(1, sizeof(*server));

	*server = (struct server){
		.loop = loop,
		.listener = { listener, on_listener, server },
		.pause = { on_pause_over, server },
		.service = service,
		.data = data,
	};
	if (listener < 0 ||
	    (listen(listener, SOMAXCONN) == 0 && loop_watch(loop, &server->listener, EPOLLIN) == 0))
		return server;
	fd_close(&listener);
	free(server);
	return NULL;
}

void server_drain(struct server *server)
{
	struct pollfd listener = { .fd = server->listener.fd, .events = POLLIN };

	/* Backwards, as a client may leave the list. */
	for (size_t i = server->clients.len; i-- > 0;)
		on_client(server->clients.items[i], 0);
	/* accept() makes a whole socket before it finds that nobody waits. */
	if (poll(&listener, 1, 0) == 0)
		return;
	for (int i = 0; i < SOMAXCONN && accept_client(server); i++)
		continue;
}
