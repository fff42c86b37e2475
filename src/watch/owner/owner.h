/* Which process holds a socket, and what led to it. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/strv.h"
#include "watch/owner/census.h"
#include "watch/owner/sockets.h"

#define PLACES_MAX 128

/* All zeroes is an unknown owner. */
struct owner {
	/* From a child of init down to the process itself. */
	struct {
		pid_t *items;
		size_t len;
	} pids;
	struct strv programs;
};

#define AUTO_OWNER AUTO(owner_clear)

struct place {
	pid_t pid;
	int fd;
};

struct owner_search {
	int proc; /* /proc, or -1 until it is needed */
	/* Where the last sockets were found, one for each process and the latest first. */
	struct place places[PLACES_MAX];
	size_t places_len;
	struct census census;
};

#define OWNER_SEARCH_INIT  \
	{                  \
		.proc = -1 \
	}

void owner_clear(struct owner *owner);
void owner_search_close(struct owner_search *search);

/*
 * Replaces @owner with the holder of @socket, which is at the source of @flow. Only this process's
 * descendants come into question.
 */
bool owner_find(struct owner_search *search, struct sockets *sockets, const struct flow *flow,
		ino_t socket, struct owner *owner);

/* The process's own pid, or 0. */
pid_t owner_pid(const struct owner *owner);
