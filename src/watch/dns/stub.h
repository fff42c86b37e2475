/*
 * The DNS stub at JAR_RESOLVER, over UDP and TCP. It answers at once, and asks nobody.
 *
 * A socket on port 53 would keep the command from binding that port of 0.0.0.0. So where the
 * firewall can divert questions, the stub has none there.
 */
#pragma once

#include "base/error.h"
#include "base/loop.h"
#include "watch/dns/dns.h"
#include "watch/packet.h"
#include "watch/trap/sieve.h"
#include "watch/watcher.h"

struct stub_handler {
	/* A question for a foreign name. The client, at the source of @flow, has no answer yet. */
	void (*asked)(void *data, struct dns_exchange *question, const struct flow *flow);
	/* For datagrams that came faster than they could be read. */
	void (*lost)(void *data, bool excused, uint64_t count);
	void *data;
};

struct stub;

/* Returns NULL on failure. */
struct stub *stub_open(const struct watch_sockets *fds, struct loop *loop,
		       const struct stub_handler *handler, struct error *error);

/* Says which questions are excused from now on, should they be lost. */
void stub_excuse(struct stub *stub, const struct excuses *excuses);

/* Answers the questions that have arrived. */
void stub_drain(struct stub *stub);
