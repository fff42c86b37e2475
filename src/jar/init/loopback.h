/* The jar's one interface. All of it needs CAP_NET_ADMIN. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Brings up `lo` in the caller's network namespace, with the jar's addresses. */
int loopback_set_up(bool *has_ipv6, struct error *error);

/*
 * Leads every foreign address through `lo`. Only after firewall_add_rules(): without those, such
 * packets would reach local listeners. Returns -1 and sets errno on failure.
 */
int loopback_add_routes(bool ipv6);
