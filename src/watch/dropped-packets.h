/*
 * Reads the log of the packets that the kernel dropped, and tells the watcher of each. Then it ends
 * a connect(), which would otherwise wait for minutes, unless that is for a blackhole.
 */
#pragma once

#include "watch/owner/socket-table.h"
#include "watch/watcher.h"

#define PACKET_GROUPS (LOG_EXEMPT + 1)

/* Set the members down to `raw6`; the rest starts as zeroes. */
struct dropped_packets {
	struct watcher *watcher;
	struct loop *loop;
	struct packet_log *logs; /* by group */
	struct socket_table *sockets;
	const struct host_patterns *blackhole;
	int raw4, raw6;

	struct loop_timer timer;
	struct {
		struct pending_connect *items;
		size_t len;
	} pending;
	uint32_t *sequences; /* of recent SYNs, by source port; NULL until the first */
	struct last_sender {
		struct flow flow;
		ino_t socket;
		uint64_t deadline;
	} last_senders[PACKET_GROUPS];
};

/* Returns -1 and sets errno on failure. */
int dropped_packets_start(struct dropped_packets *dropped);

/* Passes on every packet that was sent before this call. */
void dropped_packets_drain(struct dropped_packets *dropped);

/*
 * Where there is no log, this is all that is known of them: how often this network namespace found
 * no route, whether or not a packet was to follow.
 */
uint64_t dropped_packets_count_unrouted(void);

/* That count in the text of /proc/net/snmp, and of /proc/net/snmp6. Pure. */
uint64_t dropped_packets_parse_snmp(const char *text);
uint64_t dropped_packets_parse_snmp6(const char *text);
