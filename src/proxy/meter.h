/* The doorman's count of what goes through the doors. */
#pragma once

#include "outcome/traffic.h"

/* How many of the proxy's destinations are listed. */
#define METER_HOSTS_MAX 1024

struct meter {
	struct traffic traffic; /* its items never move */
	size_t capacity;
	struct door_use rest; /* all that found no room */
};

/* Makes room for @doors forwards and publications, besides the proxy's destinations. */
void meter_open(struct meter *meter, size_t doors);

/* The entry for a destination, which is made if need be. */
struct door_use *meter_entry(struct meter *meter, enum door_kind kind, const char *host,
			     uint16_t port, uint16_t jar_port);

/* Notes a connection that could not be made. */
void meter_fail(struct door_use *use, const char *cause);

/* All bytes that have left the jar so far. */
uint64_t meter_sent(const struct meter *meter);

/* Drops the forwards that were never used, and gives the final list. */
const struct traffic *meter_close(struct meter *meter);
