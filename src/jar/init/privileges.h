/* Giving up what init needed for the set-up. */
#pragma once

#include "jar/protocol.h"

/* Empties the bounding set, and installs the filter that every jar has. The set-up can go on. */
int privileges_limit(const struct jar *jar, struct error *error);

/*
 * Leaves the caller's keyring, drops every capability for good, closes init to inspection, and
 * adds the rules that only some jars need.
 */
int privileges_drop(const struct jar *jar, struct error *error);

/* The sets of the filter that the command has and init lacks, or 0. */
unsigned int privileges_command_rules(const struct jar *jar, bool writes_as_root);

/* Overwrites the caller's arguments and environment in this process's memory. */
void privileges_forget_caller(void);

/*
 * Confines this process's signals to itself and its descendants, for a jar without a pid
 * namespace. Returns -1 and sets errno if the kernel cannot.
 */
int privileges_scope_signals(void);
