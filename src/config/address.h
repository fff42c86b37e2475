/* The names and addresses that are the jar's own, besides 127.0.0.0/8, ::1 and localhost. */
#pragma once

#define JAR_HOSTNAME "belljar"
#define JAR_DOMAINNAME "(none)" /* of NIS */

/*
 * The addresses of JAR_HOSTNAME. glibc's AI_ADDRCONFIG counts neither 127.0.0.1 nor ::1, so `lo`
 * carries these too. The first is only the peer of 127.0.0.1, which glibc counts: programs expect
 * an interface's one IPv4 address to be the one that SIOCGIFADDR gives.
 */
#define JAR_ADDRESS4 "127.0.1.1"
#define JAR_ADDRESS6 "fd62:656c:6c6a::1"

/* Where resolv.conf sends questions. Port 53 of every other address is the command's. */
#define JAR_RESOLVER "127.0.86.53"
#define DNS_PORT 53
/* It has a port of its own choosing there, to which Docker diverts port 53. */
#define DOCKERS_RESOLVER "127.0.0.11"

/* The source of a packet that would have left the host. IPv6 has JAR_ADDRESS6 for that. */
#define JAR_OUTWARD_SOURCE4 "127.0.86.1"

/* Where the made-up addresses of allowed and forwarded names lie: the ranges for benchmarks. */
#define STAND_INS4 "198.18.0.0/16"
#define STAND_INS6 "2001:2::/112"
