/*
 * A few system calls would fail in a jar though they work outside. The command's seccomp filter
 * hands those to init, which has the command's own rights and no more. If init dies, they fail.
 */
#pragma once

#include "base/loop.h"
#include "jar/init/calls/call.h"
#include "jar/init/calls/set-id.h"
#include "jar/protocol.h"

enum listening {
	LISTENING_NONE,
	LISTENING_OWN,
	LISTENING_OUTER, /* the init of the outermost jar */
};

struct listener {
	const struct jar *jar;
	struct loop *loop;
	struct loop_watch watch;
	struct set_id_guard guard;
};

/* Who can answer the command's calls. */
enum listening listener_probe(void);

/*
 * Has the struct listener at @data answer calls on @fd, which it takes, until no process has the
 * filter. Else -1 and errno.
 */
int listener_start(void *data, int fd);

/* These two serve either seal. */

/* Puts @next, whose descriptor is a seccomp listener, in the place of @watch. Else -1 and errno. */
int listener_watch(struct loop *loop, struct loop_watch *watch, struct loop_watch next);
/* For its callback: takes the next call, if any. Drops @watch once no process has the filter. */
bool listener_receive(struct loop *loop, struct loop_watch *watch, uint32_t events,
		      struct call *call);
