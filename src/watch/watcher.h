/*
 * Sees what tries to leave the jar, and who tried. It runs in init, with the DNS stub and the
 * control socket. The seal does not depend on it: the jar has no interface but `lo`.
 */
#pragma once

#include "base/error.h"
#include "base/loop.h"
#include "outcome/attempt.h"
#include "plan/plan.h"

/*
 * Connects have a log group of their own, so that no flood of datagrams can crowd them out. The
 * groups for what is excused get a second copy of each packet; see sieve.h.
 */
enum log_group {
	LOG_CONNECTS,
	LOG_DATAGRAMS,
	LOG_EXCUSED,
	LOG_QUESTIONS,
	LOG_QUESTIONS_EXCUSED,
	LOG_GROUPS,
};

/* What lies beyond this in a DNS query is never read. */
#define QUERY_HEAD 512

/* What takes a capability to make, and so is made for the watcher. All are non-blocking, or -1. */
struct watch_sockets {
	int logs[LOG_GROUPS];
	int raw4, raw6;
	int dns_listener;
	/* If not 0, the errno that says why there is no log. Questions then come by a UDP socket.
	 */
	int unwatched_cause;
};

struct watcher;

/*
 * The watcher keeps @sockets, and lasts as long as the process. Under `attempts stop`, the first
 * offending attempt calls @stop. Returns NULL on failure.
 */
struct watcher *watcher_open(const struct plan *plan, const struct watch_sockets *sockets,
			     struct loop *loop, void (*stop)(void *data), void *data,
			     struct error *error);

/* Whether the control socket would lie in a folder of the jar's own, and not in the host's. */
bool watcher_may_open_control(const struct plan *plan);

/* Call it once the jar's root is in place, and only if it may. */
int watcher_open_control(struct watcher *watcher, struct error *error);

/* Takes in what is waiting. Call it before processes are killed, while they can still be named. */
void watcher_drain(struct watcher *watcher);

/* The final list, which the watcher still owns. Call it once every process is dead. */
const struct attempts *watcher_finish(struct watcher *watcher);

/* Lists a request that the proxy refused. Its client still waits, on loopback's @client_port. */
void watcher_refused(struct watcher *watcher, const char *host, int port, int client_port);
