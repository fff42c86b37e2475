/* Which socket a flow belongs to. */
#pragma once

#include <sys/types.h>

#include "watch/packet.h"

struct sockets {
	int diag; /* NETLINK_SOCK_DIAG, or -1 until it is needed */
	bool diag_has_tcp, diag_has_udp;
	bool probed;
};

#define SOCKETS_INIT       \
	{                  \
		.diag = -1 \
	}

struct socket_info {
	ino_t inode;
	bool connecting; /* TCP that still waits for an answer to its SYN */
};

void sockets_close(struct sockets *sockets);

/* Finds the open socket at the source of @flow. */
bool sockets_find(struct sockets *sockets, const struct flow *flow, struct socket_info *info);

/* Whether a line of /proc/net/tcp, udp or icmp describes that socket. Pure. */
bool sockets_parse_line(const char *line, const struct flow *flow, struct socket_info *info);
