/*
 * init's answers to the calls that the filter seal traps. If init dies, they all fail.
 *
 * A call that init lets go on is read a second time by the kernel, so another thread could change
 * it in between. Behind init, each socket is therefore tied to `lo`.
 */
#pragma once

#include "base/loop.h"
#include "jar/filter/calls/host-files.h"
#include "jar/filter/calls/lookups.h"
#include "jar/filter/calls/nest.h"
#include "jar/filter/calls/services.h"
#include "jar/filter/calls/sinks.h"
#include "jar/init/filter.h"
#include "jar/protocol.h"
#include "watch/owner/owner.h"
#include "watch/watcher.h"

/* Set the first four members; the rest starts as zeroes, and stays in place. */
struct traps {
	const struct jar *jar;
	const struct plan *plan;
	struct loop *loop;
	struct watcher *watcher;

	struct loop_watch calls; /* the listener, or in a nested jar the channel to the outermost */
	struct timespec began;	 /* by the clock that files get their times from */
	struct nest nest;
	struct host_files files;
	struct services services;
	struct sinks sinks;
	struct lookups lookups;

	struct socket_table sockets;
	struct owner_search search;
	/* The last task that was named. */
	pid_t task;
	struct owner owner;
	uint64_t owner_deadline;
};

/* The rows that FILTER_SEAL adds to a filter. */
extern const struct rules traps_rules;

/* A @nested jar's calls come from the outermost init from now on. */
int traps_open(struct traps *traps, bool nested, struct error *error);
/* Any other's come from the listener @fd, which it takes. @data is the struct traps. Else -1 and
 * errno. */
int traps_listen(void *data, int fd);
/* Takes in what the command has sent by now. */
void traps_drain(void *data);

/* The task's process and those that led to it. It is valid until the next call of this. */
const struct owner *traps_owner(struct traps *traps, const struct trap *trap);
/* Whether a process of the jar holds the socket. */
bool traps_hold(struct traps *traps, ino_t socket);

/* The handlers. Each returns as call.h says. */

/* new-socket.c */
int64_t socket_handle(struct traps *traps, struct trap *trap);
int64_t option_handle(const struct traps *traps, const struct trap *trap);
/* Makes the socket's packets go through `lo`, for good. Else -1 and errno. */
int socket_tie(int fd);

/* addresses.c */
int64_t connect_handle(struct traps *traps, struct trap *trap);
int64_t send_handle(struct traps *traps, struct trap *trap);

/* unix.c */
/* Whether a socket's file was made before the run, whatever name the command has given it since. */
bool unix_is_older(const struct traps *traps, const struct stat *file);
int64_t unix_handle(struct traps *traps, struct trap *trap, const void *address, size_t len);

/* listing.c */
int64_t listing_handle(const struct traps *traps, const struct trap *trap);

/* limits.c */
int64_t limits_handle(const struct traps *traps, const struct trap *trap);

/* attributes.c */
int64_t attributes_handle(const struct traps *traps, const struct trap *trap);
