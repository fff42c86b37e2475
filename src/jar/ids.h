/* Id maps: whom the jar's one user stands for. */
#pragma once

#include "jar/protocol.h"

/* In the supervisor of a root caller: maps the jar's user. @proc is init's folder in /proc. */
int ids_map_for(int proc, const struct caller *caller, struct error *error);

/* In init: maps the jar's user, or asks the supervisor to. */
int ids_request(struct jar *jar, struct error *error);

/* In init: waits until that is done. */
int ids_await(struct jar *jar, struct error *error);

/* In the jar's user namespace, once that is done: becomes that user, and keeps its capabilities. */
int ids_assume(const struct caller *caller, struct error *error);

/* A user namespace for id-mapped mounts: it turns @uid and @gid into the jar's. Else -1, errno. */
int ids_open_mount_map(const struct caller *caller, uid_t uid, gid_t gid);

/*
 * A user namespace needs a process to found it. Returns that, or -1, and opens its folder in /proc
 * and the namespace. The maps can be written until the caller reaps it.
 */
pid_t ids_found_namespace(int *proc, int *namespace);
