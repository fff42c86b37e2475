/*
 * A packet that finds its log socket full is only a number, which no pattern can excuse. So each
 * packet is logged twice, and socket filters keep one copy: in the socket for what is excused, or
 * in one for the rest. Then it is known which kind was lost, and a flood of the first cannot crowd
 * out the second. Unlike firewall rules, these filters can follow waivers without a capability.
 *
 * The sieve does not judge. A packet that is read gets the same verdict from either socket.
 */
#pragma once

#include <linux/filter.h>

#include "config/host.h"

/* All that is excused at present. The list does not own the patterns. */
struct excuses {
	const struct host_patterns **items;
	size_t len;
	bool all;
};

struct sieve_code {
	struct sock_filter *items;
	size_t len;
	bool knows_name_end;
};

/* Set all but the last member. */
struct sieve {
	bool by_name; /* for DNS questions; other packets are sorted by address and port */
	int excused;
	int others[2];
	size_t others_len;
	struct sieve_code code; /* what the sockets were last offered */
};

/* Begins with nothing excused. Returns -1 and sets errno on failure. */
int sieve_open(const struct sieve *sieve);

/* What a filter has no room for counts as not excused. */
void sieve_update(struct sieve *sieve, const struct excuses *excuses);

/* Leaves the sockets open. */
void sieve_close(struct sieve *sieve);
