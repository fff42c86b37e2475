/* The jar's network namespace. */
#pragma once

#include "jar/protocol.h"

/* In init: makes it, and moves in. */
int network_make(struct jar *jar, struct error *error);

/* Brings up `lo`. */
int network_bring_up(struct jar *jar, struct error *error);

/* Once the jar's group is mapped: sets the host name, and opens low ports and ping. */
int network_tune(struct jar *jar, struct error *error);
