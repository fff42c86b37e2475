/* The kernel's part of the watcher: all that takes a capability. */
#pragma once

#include "watch/watcher.h"

/*
 * Makes @sockets for watcher_open(), and the rules and routes that lead packets to them. Call it
 * once `lo` is up, with every capability in the jar's user namespace. It opens no file.
 */
int watch_sockets_open(struct watch_sockets *sockets, const struct plan *plan, struct error *error);
