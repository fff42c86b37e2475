/* Which process holds a socket, and what led to it. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/strv.h"
#include "watch/owner/ranking.h"
#include "watch/owner/socket-table.h"

#define RECENT_FDS_MAX 128

/* All zeroes is an unknown owner. */
struct owner {
	/* From a child of init down to the process itself. */
	struct {
		pid_t *items;
		size_t len;
	} pids;
	struct strv programs;
};

struct held_fd {
	pid_t pid;
	int fd;
};

/* Set the first two members; the rest starts as zeroes. */
struct owner_search {
	struct socket_table *sockets;
	int proc; /* /proc, or -1 until it is needed */
	/* Where the last sockets were found, one for each process and the latest first. */
	struct held_fd recent[RECENT_FDS_MAX];
	size_t recent_len;
	struct ranking ranking;
};

void owner_clear(struct owner *owner);
/* @to must be empty. */
void owner_copy(struct owner *to, const struct owner *from);

/*
 * Fills the empty @owner with the holder of @socket, which is at the source of @flow, if that is
 * not NULL. Only this process's descendants come into question.
 */
void owner_find(struct owner_search *search, const struct flow *flow, ino_t socket,
		struct owner *owner);

/* Fills it with the process @pid. @proc is a descriptor of /proc. */
void owner_describe(int proc, pid_t pid, struct owner *owner);

/* The process's own pid, or 0. */
pid_t owner_pid(const struct owner *owner);
