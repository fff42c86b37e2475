/* All that the doorman learns of a run. What fails here returns -1 and sets errno. */
#pragma once

#include "plan/caller.h"
#include "plan/doors.h"

/* A published port, bound on the host. */
struct bound_port {
	int fd;
	uint16_t port;
};

struct door_orders {
	struct caller caller;
	pid_t supervisor;
	struct doors doors;
	int init;  /* the channel to it */
	int files; /* for lookup_files_refresh() */
	struct {
		struct bound_port *items;
		size_t len;
	} ports; /* one for each publication */
};

int door_orders_send(int channel, const struct door_orders *orders);

/* What @orders gains lasts as long as the process. */
int door_orders_receive(int channel, struct door_orders *orders);
