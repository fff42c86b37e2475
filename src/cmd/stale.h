/*
 * A running jar sees only some of the host's edits, or none. On a terminal, a child of belljar's
 * waits for the first edit, says so, and exits.
 */
#pragma once

#include <sys/types.h>

#include "cmd/options.h"
#include "config/config.h"

/* Returns that child, or 0 if there is none. With @by_hand the command is a shell. */
pid_t stale_start(const struct options *options, const struct config *config, bool by_hand);

/* Kills it. A later child of the same process may call this too. */
void stale_silence(pid_t child);

/* Also reaps it. */
void stale_end(pid_t child);
