/*
 * Where `forward` and `blackhole` lead. The jar shares the host's network, so a forward takes no
 * proxy: the client's own connect() goes on.
 */
#pragma once

#include "base/tcp.h"
#include "jar/filter/calls/arguments.h"
#include "jar/filter/calls/trap.h"
#include "jar/protocol.h"
#include "watch/dns/dns.h"

#define DIVERTED_MAX 64

struct forwarded {
	const struct forward *forward;
	struct host_list addresses; /* of its host, looked up once */
};

/* It starts as zeroes. */
struct services {
	struct forwarded *items;
	size_t len;
	const struct jar *jar;
	bool lead_out;		      /* a client names an address beyond loopback for one */
	union tcp_address abyss;      /* a server that takes no connection, once there is one */
	ino_t diverted[DIVERTED_MAX]; /* the last sockets that init has connected for a client */
	size_t diversions;
};

/* Looks the hosts up. */
int services_open(struct services *services, const struct jar *jar, struct error *error);

/* The one that a connection to @to is for, or NULL. */
struct forwarded *services_find(const struct services *services, const struct destination *to);
/* The forwarded name that has @address, or NULL. */
const char *services_name(const struct services *services, const struct host *address);
/* Answers a question for a forwarded name. Returns whether it was one. */
bool services_supply(const struct services *services, struct dns_exchange *question);

/* Whether init has connected the call's socket. A client may ask again to learn how it went. */
bool services_have_diverted(const struct services *services, const struct trap *trap);

/*
 * Each answers a connect(), and returns as call.h says. The second never completes. @has_server
 * says whether something on this machine listens at @to.
 */
int64_t services_connect(struct services *services, struct forwarded *service, struct trap *trap,
			 const struct destination *to, bool has_server);
int64_t services_swallow(struct services *services, struct trap *trap);
