/* A way to carry out a plan. The supervisor and init are the same for each. */
#pragma once

#include "base/error.h"

struct init;
struct jar;
struct outcome;
struct tree;
struct trees;

struct seal {
	unsigned long namespaces; /* that init is cloned into, with a pid namespace if it has one */
	/* In init. On success, it has no capability left and can start the command. */
	int (*set_up)(struct init *init, struct error *error);

	/* In the supervisor, in this order. Each may be NULL. A failure is an errno, or is said. */
	int (*begin)(struct jar *jar, struct error *error); /* before init is cloned */
	int (*copied)(struct tree *tree);
	void (*ended)(struct trees *trees, struct outcome *outcome); /* before they are read */
	void (*finish)(const struct jar *jar, struct outcome *outcome);
};

extern const struct seal namespace_seal, filter_seal;
