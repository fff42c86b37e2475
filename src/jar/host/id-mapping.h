/* What only a process outside the jar can do for its set-up. */
#pragma once

#include "jar/protocol.h"

/*
 * Before init is cloned: makes the missing `write` folders, and fills jar->sources. For a root
 * caller it id-maps what it can.
 */
int id_mapping_open_sources(struct jar *jar, struct error *error);
/* Once init has its copies. */
void id_mapping_close_sources(struct jar *jar);

/* Maps the jar's user of a root caller. @proc is init's folder in /proc. */
int id_mapping_map_user(const struct caller *caller, int proc, struct error *error);
