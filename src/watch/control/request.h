/* The requests of belljar-control(7), and their replies. All of it is pure. */
#pragma once

#include "base/buf.h"
#include "config/settings.h"
#include "outcome/outcome.h"
#include "watch/control/runner.h"

#define CONTROL_PROTOCOL 1
#define CONNECTIONS_MAX 512

/* With its line feed. */
#define REQUEST_MAX 4096

/* What a request may read and change. */
struct request_scope {
	const struct settings *settings;
	struct attempts *attempts;
	struct skips *skips;
	struct runner *runner;
	pid_t (*newest_pid)(void *data);
	void *data;
	const struct runners *runners; /* those that `resume` may put in the place of `runner` */
	bool begun;		       /* a request has had its reply */
	bool skipping;		       /* the rest of a line that was refused for its length */
};

/*
 * Serves the first request in @bytes, adds the reply to @out, and returns how many bytes it used.
 * That is 0 only while fewer than REQUEST_MAX bytes hold no whole line.
 */
size_t request_serve(struct request_scope *scope, const char *bytes, size_t len, struct buf *out);
