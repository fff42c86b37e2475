/* Hosts, and the one pattern that names them for `ignore` and `allow`. All of it is pure. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define HOST_TEXT_MAX 253 /* what DNS can carry */

/*
 * A name or an address in its one canonical form. Letter case, a final dot, the old spellings of
 * IPv4 (0x7f.1, 2130706433) and IPv4 mapped into IPv6 all come to the plain one.
 */
struct host {
	int family; /* AF_INET or AF_INET6; AF_UNSPEC for a name */
	uint8_t address[16];
	char text[HOST_TEXT_MAX + 1]; /* without brackets */
};

/* Reads @len bytes as a name, an address or [v6]. */
bool host_parse(struct host *host, const char *text, size_t len);

/* Reads @len digits as a port from @least up. */
bool port_parse(uint16_t *port, const char *text, size_t len, unsigned int least);

/* Reads HOST[:PORT], where IPv6 needs its brackets. Without a port, *@port is 0. */
bool host_parse_with_port(struct host *host, uint16_t *port, const char *text, size_t len);

/* @address is a struct in_addr or a struct in6_addr. */
void host_from_address(struct host *host, int family, const void *address);

/* The made-up address that has @number, from 1 up, in STAND_INS4 or STAND_INS6. */
void host_make_stand_in(struct host *host, int family, uint16_t number);

/* That number, or 0 for any other host. */
uint16_t host_stand_in_number(const struct host *host);

/* Reads a name in lower case under in-addr.arpa or ip6.arpa as the address that it asks about. */
bool host_from_reverse(struct host *host, const char *name);

/* Whether this is a loopback, link-local or unspecified address. */
bool host_is_local(const struct host *host);

/* Whether this is in 127.0.0.0/8, ::1, "localhost" or a name below it. */
bool host_is_loopback(const struct host *host);

/* HOST:PORT as a pattern would have it; without the port if that is 0. The caller frees it. */
char *host_format(const char *host, uint16_t port);

/* All zeroes is the empty list. */
struct host_list {
	struct host *items;
	size_t len;
};

bool host_list_has(const struct host_list *list, const struct host *host);

struct host_pattern {
	struct host host;
	bool subdomains;     /* it was *.name */
	unsigned int prefix; /* how many bits of an address count */
	uint16_t port;	     /* 0 if none was given */
};

/* All zeroes is the empty list. */
struct host_patterns {
	struct host_pattern *items;
	size_t len;
};

#define AUTO_HOST_PATTERNS AUTO(host_patterns_clear)

int host_pattern_parse(struct host_pattern *pattern, const char *text, struct error *error);
int host_pattern_check(const char *text, struct error *error);

/* The canonical spelling. The caller frees it. */
char *host_pattern_format(const struct host_pattern *pattern);

/* Whether the pattern names @host, on whatever port. A name never matches an address. */
bool host_pattern_covers(const struct host_pattern *pattern, const struct host *host);

int host_patterns_add(struct host_patterns *patterns, const char *text, struct error *error);
void host_patterns_clear(struct host_patterns *patterns);

/*
 * The match for `ignore`: a pattern without a port means every port. @host is a name or an
 * address in any spelling. @port is 0 or less for an attempt that has none. A name without a port
 * is a DNS question, which a pattern matches whatever its own port. A reverse look-up also
 * matches as its address.
 */
bool host_patterns_ignore(const struct host_patterns *patterns, const char *host, int port);

/*
 * The match for `allow`: a pattern without a port means 80 and 443. A range opens a local address
 * only if it holds nothing but local ones, so 0.0.0.0/0 does not open the host's loopback.
 */
bool host_patterns_allow(const struct host_patterns *patterns, const struct host *host,
			 uint16_t port);
