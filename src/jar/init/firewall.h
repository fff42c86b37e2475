/*
 * The jar's nftables rules. They need CAP_NET_ADMIN. What fails returns -1 and sets errno. @fd is
 * of NETLINK_NETFILTER, and should stay open: a close right after a commit would wait for RCU.
 */
#pragma once

#include "config/host.h"

/* Logs and drops what is not for the jar itself, and datagrams for port 53 of JAR_RESOLVER. */
int firewall_add_rules(int fd, bool ipv6, const struct host_patterns *blackhole);

/* After that: connections to that port go to a transparent listener on @port. */
int firewall_divert_dns(int fd, uint16_t port);
