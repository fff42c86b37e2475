/* What went through the doors of one run. */
#pragma once

#include "config/host.h"

#define CAUSE_SIZE 192
/* How long a receiver may take nothing after the jar's end, unless there is a timeout. */
#define TRAFFIC_STALL_SECONDS 30

enum door_kind {
	DOOR_ALLOW,
	DOOR_FORWARD,
	DOOR_PUBLISH
};

/* One destination. It holds no pointer, so it can be sent to another process as it is. */
struct door_use {
	enum door_kind kind;
	char host[HOST_TEXT_MAX + 1]; /* `host` and `port` are the end outside the jar */
	uint16_t port;
	uint16_t jar_port; /* 0 for the proxy */
	bool direct;	   /* no proxy has seen it: `connections` counts the tries, and the rest is
			      unknown */
	uint64_t connections;	 /* that were made */
	uint64_t failures;	 /* that could not be made */
	uint64_t sent, received; /* bytes out of the jar, and into it */
	uint64_t lost;		/* bytes out of the jar that were dropped after its end, at least */
	char cause[CAUSE_SIZE]; /* of the last failure */
};

/* All zeroes is none. */
struct traffic {
	struct door_use *items;
	size_t len;
	uint64_t unlisted; /* connections to destinations that the list had no room for */
	bool cut;	   /* we lost bytes that their receiver had not refused */
};

void traffic_clear(struct traffic *traffic);
/* Adds @use, to the direct entry for its destination if there is one. */
void traffic_add(struct traffic *traffic, const struct door_use *use);

/* The name of the setting. */
const char *door_kind_name(enum door_kind kind);
