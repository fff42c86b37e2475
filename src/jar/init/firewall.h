/*
 * The jar's firewall rules and routes, which lead a packet for a foreign address to the watcher.
 * All need CAP_NET_ADMIN. What fails returns -1 and sets errno. @fd is NETLINK_NETFILTER.
 */
#pragma once

#include "config/host.h"

/* Logs and drops what is not for the jar itself. */
int rules_add_filter(int fd, bool ipv6, const struct host_patterns *blackhole);

/* Only after rules_add_filter(): these would deliver foreign packets to local listeners. */
int routes_add(bool ipv6);

/* Only after rules_add_filter(): datagrams for port 53 of JAR_RESOLVER go to the log. */
int rules_divert_datagrams(int fd);

/* Only after that: connections to it go to a transparent listener on its @port. */
int rules_divert_streams(int fd, uint16_t port);
