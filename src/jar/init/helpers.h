/* Whether the processes that have outlived the command are still working. */
#pragma once

#include <sys/stat.h>

#include "jar/init/descendants.h"
#include "outcome/outcome.h"
#include "plan/plan.h"

/* A sum of the bytes that some processes have written, and when it last changed. */
struct progress {
	uint64_t bytes, changed;
};

struct helpers {
	bool has_doors;
	struct {
		struct stat *items;
		size_t len;
	} streams;		       /* the caller's, which lead out of the jar */
	uint64_t seen[WORK_PIPED + 1]; /* when each kind of work last was */
	struct progress all, filters;
	uint64_t pause; /* how long the filters may go without writing */
};

/* In init, while it still has the command's descriptors. @helpers lasts as long as init. */
void helpers_open(struct helpers *helpers, const struct plan *plan);

/*
 * Looks at every process, and gives the weightiest work of late. Since it takes samples, call it
 * several times in a tenth of a second.
 */
enum work helpers_look(struct helpers *helpers);

/*
 * `exec > >(sort)` prints nothing while a leaked server has the pipe open. If a process with the
 * run's output still waits on a pipe, this lists those that wait on none. The caller frees `items`.
 */
struct processes helpers_find_holders(const struct helpers *helpers);
