/* The selftest's world: a network and a /tmp of its own, with made-up hosts and secrets. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/strv.h"

/*
 * Moves this process, for good, into new network and mount namespaces, and plants the files of
 * layout.h there. Nothing on the host changes, and no packet can leave. @program stays at its path.
 * What this process then executes has the rights that the caller had. Sets *@ipv6.
 */
int lab_enter(const char *program, bool *ipv6, struct error *error);

/* The environment of a careless caller. Of the real one it holds only what belljar needs to run. */
void lab_environment(struct strv *envp);
