/*
 * Catches the packets that try to leave: the kernel drops and logs each, and the trap passes it
 * on. Then it ends a connect(), which would otherwise wait for minutes, unless that is for a
 * blackhole.
 */
#pragma once

#include "base/error.h"
#include "base/loop.h"
#include "watch/owner/sockets.h"
#include "watch/trap/packet-log.h"
#include "watch/trap/sieve.h"
#include "watch/watcher.h"

struct trap_handler {
	/* @socket is 0 if the sender is gone, or there was no time to look for it. */
	void (*caught)(void *data, const struct flow *flow, ino_t socket);
	/* For packets that came faster than they could be read. */
	void (*lost)(void *data, bool excused, uint64_t count);
	void *data;
};

struct trap;

/* Packets go to @handler from now on. Returns NULL and sets errno on failure. */
struct trap *trap_open(const struct watch_sockets *fds, const struct host_patterns *blackhole,
		       struct loop *loop, struct sockets *sockets,
		       const struct trap_handler *handler);

/* Says which packets are excused from now on, should they be lost. */
void trap_excuse(struct trap *trap, const struct excuses *excuses);

/* Passes on every packet that was sent before this call. */
void trap_drain(struct trap *trap);
