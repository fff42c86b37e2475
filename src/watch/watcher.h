/*
 * Sees what tries to leave the jar, and who tried. It runs in init, with the DNS stub and the
 * control socket. The seal does not depend on it: the jar has no interface but `lo`.
 */
#pragma once

#include "base/error.h"
#include "base/loop.h"
#include "outcome/attempt.h"
#include "plan/plan.h"

struct watcher;

/*
 * Sets up the kernel's part. Call it once `lo` is up, with every capability in
 * the jar's user namespace. Returns NULL on failure.
 */
struct watcher *watcher_create(const struct plan *plan, struct error *error);

/*
 * No later function needs a capability. Under `attempts stop`, the first offending attempt calls
 * @stop.
 */
int watcher_start(struct watcher *watcher, struct loop *loop, void (*stop)(void *data), void *data,
		  struct error *error);

/* Call it once the jar's root is in place, and only if control_has_room(). */
int watcher_open_control(struct watcher *watcher, struct loop *loop, struct error *error);

/* Takes in what is waiting. Call it before processes are killed, while they can still be named. */
void watcher_drain(struct watcher *watcher);

/* The final list, which the watcher still owns. Call it once every process is dead. */
const struct attempts *watcher_finish(struct watcher *watcher);

/* Takes NULL too. */
void watcher_close(struct watcher *watcher);

/* Lists a request that the proxy refused. Its client still waits, on loopback's @client_port. */
void watcher_refused(struct watcher *watcher, const char *host, int port, int client_port);
