/* A resolver tries a name with each search domain of resolv.conf. That is one look-up. Pure. */
#pragma once

#include <sys/types.h>

#include "jar/filter/calls/host-files.h"
#include "watch/dns/dns.h"

#define RECENT_LOOKUPS 64

/* A name that a client is trying with one search domain after another. */
struct recent_lookup {
	char *name;
	pid_t pid;
	uint16_t type;
	uint64_t tried; /* a bit for the name as it is, then one for each domain */
};

/* It starts as zeroes. */
struct search_history {
	struct recent_lookup recent[RECENT_LOOKUPS];
	size_t count;
};

/*
 * Cuts the question's name back to the one that process @pid has looked up. If a setting names it
 * as it is (@is_named), that takes an earlier question as proof. Returns whether it is one more try
 * of a look-up that has been counted.
 */
bool search_list_undo(struct search_history *history, const struct host_files *files,
		      struct dns_exchange *question, pid_t pid, bool is_named);
