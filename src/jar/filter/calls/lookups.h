/* The questions that the command has meant for the host's resolver. They never get there. */
#pragma once

#include "jar/filter/calls/trap.h"
#include "watch/dns/dns.h"
#include "watch/owner/owner.h"

#define RECENT_LOOKUPS 64

/* A name that a client is trying with one search domain after another. */
struct recent_lookup {
	char *name;
	pid_t pid;
	uint16_t type;
	uint64_t tried; /* a bit for the name as it is, then one for each domain */
};

/* Set the first member; the rest starts as zeroes. */
struct lookups {
	struct traps *traps;
	struct server *streams;
	struct recent_lookup recent[RECENT_LOOKUPS];
	size_t count;
};

/* Notes the attempt that dns_answer() has found, unless the name has a door, which it supplies. */
void lookups_note(struct lookups *lookups, struct dns_exchange *question,
		  const struct owner *owner);

/* Answers a connect() for DNS over TCP. */
int64_t lookups_connect(struct lookups *lookups, struct trap *trap);
