/* The socket of belljar-control(7). */
#pragma once

#include "base/error.h"
#include "base/loop.h"
#include "plan/plan.h"
#include "watch/control/runner.h"

#define CONTROL_FOLDER "/run/belljar"
#define CONTROL_PATH CONTROL_FOLDER "/control"

/* Set the first five members; the rest starts as zeroes. */
struct control {
	const struct plan *plan;
	struct attempts *attempts;
	void (*drain)(void *data);  /* brings `attempts` up to date */
	void (*excuse)(void *data); /* the waivers of `runners` may have changed */
	void *data;

	struct runners runners;
	struct loop *loop;
	struct server *server;
	int load_file;
};

/* Succeeds without a socket if that folder cannot be written. */
int control_open(struct control *control, struct loop *loop, struct error *error);
