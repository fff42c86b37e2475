/*
 * Sees what tries to leave the jar, and who tried. It runs in init and needs no capability.
 * The seal does not depend on it: the jar has no interface but `lo`.
 */
#pragma once

#include "base/error.h"
#include "base/loop.h"
#include "outcome/attempt.h"
#include "plan/plan.h"
#include "watch/packet-log.h"

/* What takes a capability to make, and so is made for the watcher. All are non-blocking, or -1. */
struct watch_sockets {
	int logs[LOG_GROUPS];
	int raw4, raw6;
	int dns_listener;
	/*
	 * If not 0, the errno that says why there is no log. Questions then come by a UDP
	 * socket.
	 */
	int unwatched_cause;
};

/* Where attempts come from: the log of a network namespace, or else init's own answers to calls. */
struct watch_source {
	const struct watch_sockets *sockets; /* or NULL */
	void (*drain)(void *data);
	void *data;
};

struct dns_exchange;
struct owner;
struct skips;
struct watcher;

/*
 * The watcher keeps the sockets, and lasts as long as the process. Under `attempts stop`, the first
 * offending attempt calls @stop. Returns NULL on failure.
 */
struct watcher *watcher_open(const struct plan *plan, const struct watch_source *source,
			     struct loop *loop, void (*stop)(void *data), void *data,
			     struct error *error);

/* Whether the control socket would lie in a folder of the jar's own, and not in the host's. */
bool watcher_may_open_control(const struct plan *plan);

/* Call it once the jar's root is in place, and only if it may. */
int watcher_open_control(struct watcher *watcher, struct error *error);

/* Serves belljar-control(7) on the connection @fd, which it takes, to the process @pid. */
void watcher_adopt_control(struct watcher *watcher, int fd, pid_t pid);

/* Takes in what is waiting. Call it before processes are killed, while they can still be named. */
void watcher_drain(struct watcher *watcher);

/* The final list, which the watcher still owns. Call it once every process is dead. */
const struct attempts *watcher_finish(struct watcher *watcher);

/* What the control socket has heard of skipped tests. */
const struct skips *watcher_skips(const struct watcher *watcher);

/* What the watcher's parts and the doors tell it. */

/* A packet was dropped. @socket is 0 if the sender is gone, or there was no time to look for it. */
void watcher_note_packet(struct watcher *watcher, const struct flow *flow, ino_t socket);

/* A foreign name was asked for. The client, at the source of @flow, has no answer yet. */
void watcher_note_question(struct watcher *watcher, struct dns_exchange *question,
			   const struct flow *flow);

/* The same two for a sender that is known. With NULL, a question is only answered. */
void watcher_note_call(struct watcher *watcher, struct attempt like, const struct owner *owner);
void watcher_note_lookup(struct watcher *watcher, struct dns_exchange *question,
			 const struct owner *owner);

/* The proxy refused a request. Its client still waits, on loopback's @client_port. */
void watcher_note_refusal(struct watcher *watcher, const char *host, int port, int client_port);

/* So many packets of @group, perhaps none, came faster than they could be read. */
void watcher_note_lost(struct watcher *watcher, enum log_group group, uint64_t count);

/* The runners' waivers may have changed. */
void watcher_note_waivers(struct watcher *watcher);
