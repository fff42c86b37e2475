/* The questions that the command has meant for the host's resolver. They never get there. */
#pragma once

#include "jar/filter/calls/search-list.h"
#include "jar/filter/calls/trap.h"
#include "watch/dns/dns.h"
#include "watch/owner/owner.h"

/* Set the first member; the rest starts as zeroes. */
struct lookups {
	struct traps *traps;
	struct server *streams;
	struct search_history history;
};

/* Notes any attempt that dns_answer() has found, unless the name has a door, which it supplies. */
void lookups_note(struct lookups *lookups, struct dns_exchange *question,
		  const struct owner *owner);

/* Answers a connect() for DNS over TCP. */
int64_t lookups_connect(struct lookups *lookups, struct trap *trap);
