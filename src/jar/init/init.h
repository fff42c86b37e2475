/* The first process of the jar: it builds the jar, watches it, and outlives all others in it. */
#pragma once

#include "jar/host/streams.h"
#include "jar/protocol.h"

struct init_setup {
	struct jar *jar;
	const struct streams *streams;
	int doorman;	     /* the channel to it, or -1 */
	bool may_open_shell; /* wait for JAR_SHELL at the end */
};

/* The entry function of the child of setup_fork(). */
_Noreturn void init_main(const struct init_setup *setup);
