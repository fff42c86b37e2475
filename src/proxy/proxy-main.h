/*
 * The proxy: the process that carries every connection through a door. It is belljar executed anew,
 * since a forked copy would hold the caller's variables and arguments all over its heap.
 */
#pragma once

#include "proxy/messages.h"

/* Reads the supervisor's config, takes the two steps below, and returns the exit status. */
int proxy_main(void);

/*
 * It will read the command's bytes on the host's network. So it gets a root of its own, the jar's
 * user, no capability, and only the calls that it needs; and it dies with the supervisor.
 */
int proxy_confine(const struct proxy_config *config, struct error *error);

/* Serves the doors until the supervisor says to finish, and tells it what went through. */
int proxy_serve(const struct proxy_config *config, struct error *error);
