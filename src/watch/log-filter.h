/*
 * A packet that finds its log socket full is only a number, which no pattern can match. So each
 * packet is logged twice, and socket filters keep one copy: in the socket for what is exempt (that
 * is, ignored or waived), or in one for the rest. Then it is known which kind was lost, and a flood
 * of the first cannot crowd out the second. Unlike firewall rules, these filters can follow waivers
 * without a capability.
 *
 * The filters do not judge. A packet that is read gets the same verdict from either socket.
 */
#pragma once

#include <linux/filter.h>

#include "config/host.h"
#include "watch/packet-log.h"

/* All that is exempt at present. The list does not own the patterns. */
struct exemptions {
	const struct host_patterns **items;
	size_t len;
	bool all;
};

struct bpf_code {
	struct sock_filter *items;
	size_t len;
	bool knows_name_end;
};

/* Set all but the last member. */
struct log_filter {
	struct loop *loop;
	/* Of one array: the logs from `first` up to `exempt` are for the rest. */
	struct packet_log *first, *exempt;
	bool by_name;	      /* for DNS questions; other packets are sorted by address and port */
	struct bpf_code code; /* what the sockets were last offered */
};

/*
 * What a filter has no room for counts as not exempt. Most runs have nothing exempt, and a filter
 * is slow to attach, so this starts the `exempt` log only once it is needed.
 */
void log_filter_update(struct log_filter *filter, const struct exemptions *exemptions);
