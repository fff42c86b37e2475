/* What only a process outside the jar can do for a root caller's set-up. */
#pragma once

#include "jar/protocol.h"

/*
 * Answers a JAR_MAP_IDS, which came with @proc: maps the jar's user, says so, and sends a
 * JAR_SOURCE for each path whose owner the jar's user is to be.
 */
int id_mapping_serve(const struct jar *jar, int proc, struct error *error);
