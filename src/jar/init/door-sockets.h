/* The jar's side of the doors. It runs in init, and makes the sockets that the proxy cannot. */
#pragma once

#include "base/loop.h"
#include "plan/plan.h"

struct door_sockets;
struct watcher;

/*
 * Listens on the jar's loopback, which must be up, and hands the listeners to the proxy.
 * From then on, @loop makes sockets for published ports and tells @watcher of
 * the proxy's refusals. It owns @jar_end, also when it fails and returns NULL.
 */
struct door_sockets *door_sockets_open(const struct plan *plan, struct loop *loop, int jar_end,
				       struct watcher *watcher, struct error *error);

/*
 * Call it once the jar's processes are dead, and before watcher_finish(): it collects the refusals
 * of clients that did not wait for their answer. @doors may be NULL.
 */
void door_sockets_close(struct door_sockets *doors);
