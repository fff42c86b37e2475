/* The socket of belljar-control(7). */
#pragma once

#include "outcome/outcome.h"
#include "watch/control/runner.h"
#include "watch/watcher.h"

#define CONTROL_FOLDER "/run/belljar"
#define CONTROL_PATH CONTROL_FOLDER "/control"

/* Set the first four members, and the last to -1; the rest starts as zeroes. */
struct control_socket {
	const struct plan *plan;
	struct attempts *attempts;
	struct watcher *watcher; /* it keeps `attempts` up to date */
	struct loop *loop;

	struct skips skips;
	struct runners runners;
	struct server *server;
	int load_file;
};

/* Succeeds without a socket if that folder cannot be written. */
int control_open(struct control_socket *control, struct error *error);
/* In its place: serves the connection @fd, which it takes, to the process @pid. */
void control_adopt(struct control_socket *control, int fd, pid_t pid);
