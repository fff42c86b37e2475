/*
 * One NFLOG group. The socket's buffer is as small as 400 packets on many hosts and finding an
 * owner is slow, so packets wait their turn in a queue of our own.
 */
#pragma once

#include "watch/packet.h"

#define PACKET_QUEUE_MAX 16384

struct packet_log {
	int fd;
	struct packet *queue; /* a ring; NULL until the first packet */
	size_t first, len;
	uint32_t drops; /* the socket's count when it was last read */
	uint64_t lost;	/* packets that found the socket full; for the user to take and zero */
};

/* Moves attempts from the socket to the queue. Returns whether that emptied the socket. */
bool packet_log_fill(struct packet_log *log);

/* Takes the oldest from the queue, if there is one. */
bool packet_log_next(struct packet_log *log, struct packet *packet);

/* These two read one message of the kernel's, aligned as netlink has it. Both are pure. */
bool packet_log_parse(struct packet *packet, const void *message, size_t len);

/* Gives the bytes of its packet, whose length replaces *@len; or NULL. */
const uint8_t *packet_log_payload(const void *message, size_t *len);
