/* The DNS stub at JAR_RESOLVER, over UDP and TCP. It answers at once, and asks nobody. */
#pragma once

#include "watch/watcher.h"

/* Set all but the last member. */
struct dns_stub {
	struct watcher *watcher;
	struct packet_log *logs; /* by group */
	int raw;		 /* answers the logged datagrams; -1 if they come by a UDP socket */
	struct server *streams;
};

/* Takes over @listener. Returns -1 and sets errno on failure. */
int dns_stub_start(struct dns_stub *stub, struct loop *loop, int listener);

/* Answers the questions that have arrived. */
void dns_stub_drain(struct dns_stub *stub);
