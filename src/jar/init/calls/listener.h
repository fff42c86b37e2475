/*
 * A few system calls would fail in a jar though they work outside. The command's seccomp filter
 * hands those to init, which has the command's own rights and no more. If init dies, they fail.
 */
#pragma once

#include "base/loop.h"
#include "jar/init/calls/set-id.h"
#include "jar/protocol.h"

struct listener {
	const struct jar *jar;
	struct loop *loop;
	struct loop_watch watch;
	struct set_id_guard guard;
};

/* Before init is cloned: who can answer the command's calls. */
enum listening listener_probe(void);

/* Answers calls on @fd, which it takes, until no process has the filter. Else -1 and errno. */
int listener_start(struct listener *listener, int fd);

/* In the supervisor, once it has done what a JAR_TERMINAL asks: lets the shell go on. */
void listener_finish(const struct message *message);
