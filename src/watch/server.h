/* A server of requests and replies on a stream socket, which no client can stall or swell. */
#pragma once

#include "base/buf.h"
#include "base/loop.h"

struct server;

struct client {
	struct loop_watch watch;
	struct server *server;
	pid_t pid; /* at its other end, or 0 */
	struct buf in, out;
	void *data; /* the service's */
};

struct service {
	size_t clients_max;
	/* What a further client is told. With NULL, the oldest one makes room for it instead. */
	const char *full;
	/* These two may be NULL. */
	void (*connected)(void *data, struct client *client);
	void (*gone)(void *data, struct client *client);
	/*
	 * Adds the reply to the first request in @bytes to the client's `out`, and returns how many
	 * bytes it used: 0 to wait for more, which it must not do without bound.
	 */
	size_t (*serve)(void *data, struct client *client, const char *bytes, size_t len);
};

/* Takes over the non-blocking @listener, or -1, for good. Else NULL and errno. */
struct server *server_open(struct loop *loop, int listener, const struct service *service,
			   void *data);

/* Takes the non-blocking connection @fd as if it had been accepted from @pid. */
void server_adopt(struct server *server, int fd, pid_t pid);

/* Serves the requests that have arrived. Not for this server's own service to call. */
void server_drain(struct server *server);
