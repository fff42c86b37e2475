/* What the tracer makes of a system call. It knows those of belljar's own ABI. */
#pragma once

#include <sys/types.h>

#include "trace/clues.h"
#include "watch/owner/socket-table.h"

/* What the caller has outside. */
struct host_facts {
	uid_t uid;
	gid_t gid;
	mode_t umask;
	unsigned int first_port; /* the lowest that the caller may bind */
	const char *name;
};

/* Set the first two members; the rest starts as zeroes. */
struct trace {
	struct host_facts host;
	unsigned int undone;
	struct clues clues;
	void *seen[CLUE_KINDS]; /* a tsearch() tree of each list */
	struct socket_table sockets;
};

struct traced_call {
	pid_t task;
	uint64_t number, arguments[6];
	int64_t result; /* negative for an errno */
};

/* Notes that the command has met @deviation. Returns whether to undo that. */
bool trace_meet(struct trace *trace, enum deviation deviation);

/* Takes a call that has ended, while its task is stopped. It may change the result. */
void trace_call(struct trace *trace, struct traced_call *call);

/* The task has just begun a new program. */
void trace_exec(struct trace *trace, pid_t task);
