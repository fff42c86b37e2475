/* Runs a command again and again, for why, compare and --blame. Each run is a *trial*. */
#pragma once

#include "batch/batch.h"
#include "frameworks/test-command.h"
#include "trace/clues.h"

#define TRIALS_DEFAULT 200

/* All zeroes is the whole command, in the plan's jar. */
struct trial {
	const struct selection *selection; /* borrowed */
	bool outside;			   /* any jar */
	bool times_attempts;
	bool traced;
	unsigned int undone; /* deviations, if it is traced */
	struct strv env;     /* further values of that setting */
	bool copies;	     /* the workspace */
	struct borrowed borrowed;
	struct products products; /* borrowed */

	/* What came of it. */
	struct outcome outcome;
	struct test_results results;
	struct clues clues;

	int results_fd, clues_fd; /* while it runs */
};

#define AUTO_TRIAL AUTO(trial_clear)

void trial_clear(struct trial *trial);

/* Set the members up to `data`, and then call trials_open(). */
struct trials {
	const struct plan *plan;
	size_t jobs;
	/* They have the doors, and their writes last. Otherwise nothing leaves one. */
	bool are_real;
	void (*describe)(void *data, struct buf *line); /* adds to a line of progress; or NULL */
	void *data;

	struct test_calls calls;
	char *kit; /* NULL without any call */
	struct loop_watch clock;
	uint64_t began;
	size_t runs;	    /* that came to their end */
	int interrupted;    /* the signal that asked belljar to end, or 0 */
	struct error error; /* why a trial says nothing about the command */

	struct trial *running;
};

#define AUTO_TRIALS AUTO(trials_close)

int trials_open(struct trials *trials);
void trials_close(struct trials *trials);

/* Runs each, with no input and unseen. Returns -1 for `error` or `interrupted`. */
int trials_run(struct trials *trials, struct trial *items, size_t count);

/*
 * If @trial has failed before it reported anything, the kit's options may be the cause. Then this
 * returns true, and later trials run the command as it is, with no results but its status.
 */
bool trials_drop_kit(struct trials *trials, const struct trial *trial);

/* Appends the command with which a user runs @selection. */
void trials_spell(const struct trials *trials, const struct selection *selection,
		  struct strv *argv);

/* Closes them, and gives the exit status for `interrupted`. After Ctrl-C it does not return. */
int trials_end_by_signal(struct trials *trials);
