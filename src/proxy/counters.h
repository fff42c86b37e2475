/* The proxy's count of what goes through the doors. */
#pragma once

#include "outcome/traffic.h"

/* How many of the proxy's destinations are listed. */
#define COUNTERS_HOSTS_MAX 1024

struct counters {
	struct traffic traffic; /* its items never move */
	size_t capacity;
	struct door_use rest; /* all that found no room */
};

/* Makes room for @doors forwards and publications, besides the proxy's destinations. */
void counters_open(struct counters *counters, size_t doors);

/* The entry for a destination, which is made if need be. */
struct door_use *counters_entry(struct counters *counters, enum door_kind kind, const char *host,
				uint16_t port, uint16_t jar_port);

/* Notes a connection that could not be made. */
void counters_fail(struct door_use *use, const char *cause);

/* All bytes that have left the jar so far. */
uint64_t counters_sent(const struct counters *counters);

/* Drops the forwards that were never used, and gives the final list. */
const struct traffic *counters_close(struct counters *counters);
