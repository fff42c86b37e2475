/* Where in the jar each `forward` is reached, and where it leads. All of it is pure. */
#pragma once

#include "base/strv.h"
#include "config/host-port.h"

#define FORWARDED_NAMES_MAX 256
/* The remedy for a name that does not resolve. */
#define FORWARD_UNRESOLVED                                                     \
	"start the service first, and check its name with `getent hosts %s`\n" \
	"in a nested jar, the outer one must forward it too\n"                 \
	"to run without it, drop the forwards with --forward ''"

/* All zeroes is none. */
struct forwards {
	struct forward *items;
	size_t len;
	struct host_patterns names; /* in the order of their stand-in addresses */
};

/* Reads a value of the setting. Lists add up, so the same one may well come twice. */
int forwards_add(struct forwards *forwards, const char *text, struct error *error);
void forwards_clear(struct forwards *forwards);

/* Appends a line for each, for `belljar explain`. */
void forwards_describe(const struct forwards *forwards, struct strv *lines);

/* Gives the address of @family at which the jar reaches @forward, if there is one. */
bool forward_address(const struct forward *forward, int family, struct host *address);

/*
 * The one that serves a connection which the jar makes to @host, or NULL. That is a name or an
 * address as the jar sees it. A range comes last.
 */
const struct forward *forwards_find(const struct forwards *forwards, const struct host *host,
				    uint16_t port);

/* Whether one holds @port of the jar's loopback, so that no server can. */
bool forwards_hold_port(const struct forwards *forwards, uint16_t port);

bool forwards_have(const struct forwards *forwards, enum forward_kind kind);

/* The port outside for a connection to @jar_port. */
static inline uint16_t forward_target_port(const struct forward *forward, uint16_t jar_port)
{
	return forward->port + (jar_port - forward->jar_port);
}
