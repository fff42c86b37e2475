/* Starting the command. */
#pragma once

#include <signal.h>

#include "jar/init/calls/listener.h"
#include "jar/protocol.h"

struct command {
	const char *file; /* searched for on PATH if it has no slash */
	char *const *argv;
	unsigned int rules;	   /* the sets of its own filter */
	struct listener *listener; /* gets the calls that the filter hands on */
	bool own_group;		   /* leave the caller's process group */
	bool nohup;		   /* in the caller's group, outlive a hang-up */
	bool shares_pids;	   /* with the host */
	int terminal;		   /* if not -1, it becomes descriptors 0 to 2 */

	/* Set by command_start(). */
	pid_t pid;
	pid_t group;	 /* if it has its own */
	int exec_error;	 /* an errno value if it could not be executed: it exits with 126 or 127 */
	sigset_t missed; /* what init had been sent by then */
	int scope_error;
	int setup_error;
};

/* Once, in init, whose signals are blocked: sets each to its default. Else -1 and errno. */
int command_reset_signals(void);

/* Runs it with init's environment, and with every signal unblocked. */
int command_start(struct command *command, struct error *error);
