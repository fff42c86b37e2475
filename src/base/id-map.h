/* The id maps of user namespaces. What fails returns -1 and sets errno. */
#pragma once

#include <sys/types.h>

struct id_pair {
	uid_t uid;
	gid_t gid;
};

/* Maps one user and one group for the process whose folder in /proc is @proc. */
int id_map_write(int proc, struct id_pair inside, struct id_pair outside);
/* The same for this process. Without help from outside, @outside must be its own ids. */
int id_map_write_own(struct id_pair inside, struct id_pair outside);

/*
 * A user namespace needs a process to found it. Returns that child, and opens its folder in /proc
 * and the namespace, or leaves them -1. The maps can be written until the caller reaps it.
 */
pid_t id_map_found_namespace(int *proc, int *namespace);
