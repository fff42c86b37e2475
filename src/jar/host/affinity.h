/*
 * Left to itself, the scheduler often queues a new process behind its busy parent while another CPU
 * idles, or moves it to one that must first wake up. So for the set-up the supervisor stays on its
 * CPU, and init has the others. What they start inherits that, until spread_end().
 */
#pragma once

#include <sched.h>
#include <stdbool.h>

struct spread {
	bool known;
	cpu_set_t cpus; /* the caller's */
};

/* Before init is cloned, so that it has a copy. */
void spread_prepare(struct spread *spread);

/* In the supervisor. It does nothing with one CPU, or where the host refuses the choice. */
void spread_begin(const struct spread *spread, pid_t init);

/*
 * In the supervisor, just before it tells init to go. Its CPU is about to fall idle, while init's
 * may have gone to sleep, or to another jar.
 */
void spread_gather(const struct spread *spread, pid_t init);

/* Gives @pid, or for 0 this process, the caller's CPUs back. Sets errno if it fails. */
int spread_end(const struct spread *spread, pid_t pid);
