/* Starting the command. */
#pragma once

#include <signal.h>

#include "base/error.h"
#include "jar/init/filter.h"
#include "jar/protocol.h"

/* What the command is put under, beyond all that init is. */
struct confinement {
	int ruleset;		  /* of Landlock, or -1 */
	unsigned int sets;	  /* of its own filter */
	const struct rules *more; /* or NULL */
	/* Takes the listener, if that filter has one. Else -1 and errno. */
	int (*listen)(void *data, int fd);
	void *data;
};

struct command {
	const char *file; /* searched for on PATH if it has no slash */
	char *const *argv;
	const struct confinement *confinement;
	bool own_group;	  /* leave the caller's process group */
	bool nohup;	  /* in the caller's group, outlive a hang-up */
	bool shares_pids; /* with the host */
	int terminal;	  /* if not -1, it becomes descriptors 0 to 2, of init too */

	/* Set by command_start(). */
	pid_t pid;
	pid_t group;	 /* if it has its own */
	int exec_error;	 /* an errno value if it could not be executed: it exits with 126 or 127 */
	sigset_t missed; /* what init had been sent by then */
	int scope_error;
	int setup_error;
	struct filter filter;
	int listener;
};

/* Once, in init, whose signals are blocked: sets each to its default. Else -1 and errno. */
int command_reset_signals(void);

/* Runs it with init's environment, and with every signal unblocked. */
int command_start(struct command *command, struct error *error);
