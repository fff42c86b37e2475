/* What is left to know of attempts by address where packets cannot be watched. */
#pragma once

#include <stdint.h>

/* How often this network namespace found no route, whether or not a packet was to follow. */
uint64_t unrouted_count(void);

/* That count in the text of /proc/net/snmp, and of /proc/net/snmp6. Pure. */
uint64_t unrouted_parse_ipv4(const char *text);
uint64_t unrouted_parse_ipv6(const char *text);
