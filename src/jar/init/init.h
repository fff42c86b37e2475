/* The first process of the jar: it sets the jar up, watches it, and outlives all others in it. */
#pragma once

#include "jar/init/calls/listener.h"
#include "jar/init/knocks.h"
#include "jar/init/products.h"
#include "jar/init/reaper.h"
#include "watch/watcher.h"

struct init {
	struct jar *jar;
	struct products_times times;

	/* During the set-up. */
	int proc, proc_error; /* a fresh /proc, or -1 and why */
	pid_t builder;
	int link;		    /* the channel to it, or -1 */
	struct fallbacks fallbacks; /* they wait until the builder has left the channel */

	/* From then on. */
	enum listening listening;
	bool writes_as_root; /* what the command writes can become root's on the host */
	struct confinement confinement;
	struct loop loop;
	struct reaper reaper;
	struct listener listener;
	struct watcher *watcher;
	struct entrances entrances;
	struct door_sockets *doors;
	struct loop_watch syslog;
};

/* The steps that every seal's set-up has. The first also opens the loop and the reaper. */
int init_open_watcher(struct init *init, const struct watch_source *source, struct error *error);
int init_open_doors(struct init *init, struct error *error);
