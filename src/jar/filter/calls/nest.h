/*
 * Jars within jars. A chain of filters takes one listener, so the outermost init gets every call.
 * It passes each to the init of the jar that it came from. What that one would let go on, the next
 * jar judges in its turn: an inner jar can refuse more, but never allow more.
 */
#pragma once

#include <sys/queue.h>

#include "base/loop.h"
#include "jar/filter/calls/trap.h"

/* Set the members down to `is_inner`; the rest starts as zeroes. */
struct nest {
	struct loop *loop;
	int proc;
	/* This jar's own answer. */
	int64_t (*handle)(void *data, struct trap *trap);
	void *data;
	bool is_inner;

	LIST_HEAD(, inner_jar) jars;
};

/* In the outermost init: sees that @call is answered, now or later. */
void nest_route(struct nest *nest, const struct call *call);
/* Its answer to ASK_FILTER_JAR. */
int64_t nest_handle(struct nest *nest, struct trap *trap);

/* In an inner init: returns the channel on which its descendants' calls come. Else -1 and errno. */
int nest_join(void);
/* Answers the next of them. */
int nest_serve(const struct nest *nest, int channel);
