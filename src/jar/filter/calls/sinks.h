/*
 * Once a datagram socket is connected, write() sends on it, and that cannot be trapped. So one that
 * is to be connected to a foreign address or a resolver is replaced by one that leads to a *sink*:
 * a socket of init's on loopback.
 */
#pragma once

#include <sys/queue.h>

#include "base/loop.h"
#include "jar/filter/calls/arguments.h"
#include "jar/filter/calls/payload.h"

/* Set the first member; the rest starts as zeroes. */
struct sinks {
	struct traps *traps;
	struct loop loop; /* one of its own, so that it can be drained from a callback of init's */
	struct loop_watch watch;
	LIST_HEAD(, sink) all;
	size_t len, sweep_at;
	size_t resolvers; /* how many have their `twin` */
};

/* Else -1 and errno. */
int sinks_open(struct sinks *sinks);
void sinks_drain(struct sinks *sinks);

/* Each answers a call, and returns as call.h says. */

/* What is sent from now on counts as @like; or if that is NULL, is a question of DNS. */
int64_t sinks_connect(struct sinks *sinks, struct trap *trap, const struct socket_kind *kind,
		      const struct destination *to, const struct attempt *like);
/* A question that comes with its address. */
int64_t sinks_ask(struct sinks *sinks, struct trap *trap, const struct socket_kind *kind,
		  const struct destination *to, const struct payload *payload);
/* Delivers an answer as if it came from the resolver, or lets any other receive go on. */
int64_t sinks_receive(struct sinks *sinks, struct trap *trap);
