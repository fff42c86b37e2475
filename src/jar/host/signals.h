/* The supervisor's signals and terminal: the caller must not notice that belljar is between. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct signals {
	int fd;		 /* readable when one is waiting */
	int terminal;	 /* the controlling terminal, if the command shares it; else -1 */
	bool foreground; /* we had that terminal at the start */
	bool asked_to_stop;
};

#define SIGNALS_INIT                     \
	{                                \
		.fd = -1, .terminal = -1 \
	}

struct caught {
	int number;
	bool ends; /* it asks belljar to end */
	bool from_keyboard;
	bool forward; /* the command has not got it by itself */
};

/* Blocks the signals, for good. */
int signals_open(struct signals *signals, struct error *error);

/* Takes the terminal back, if a process of the jar died holding it. */
void signals_close(struct signals *signals);

/* Makes our process group the terminal's foreground, for a shell in the jar that cannot name it. */
void signals_take_terminal(const struct signals *signals);

/* Gives the next one that is waiting, if any. */
bool signals_next(struct signals *signals, struct caught *caught);

/* The command has stopped: stops this process too, if a shell is waiting to see that. */
void signals_follow_stop(struct signals *signals, int number);

/* Whether a signal that asks belljar to end is waiting. */
bool signals_end_pending(void);

/* The same, or whether @deadline has come, unless that is 0. */
bool signals_or_deadline(uint64_t deadline);
