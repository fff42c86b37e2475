/*
 * The one way to run many jars. Each job gets a process of its own, forked from the caller's and
 * with its rights, which supervises one jar and answers with the outcome.
 */
#pragma once

#include <signal.h>

#include "base/buf.h"
#include "base/loop.h"
#include "outcome/outcome.h"

#define JOB_OUTPUT_MAX (1U << 20)

enum job_state {
	JOB_WAITING,
	JOB_RUNNING,
	JOB_ANSWERED,
	JOB_UNSTARTED, /* `cause` is the errno value */
	JOB_SILENT,    /* its process ended without an answer */
	JOB_KILLED,    /* by the batch, at the third request to end */
};

struct job {
	size_t index;
	enum job_state state;
	uint64_t started;
	int cause;
	int status;  /* the wait status of its process */
	int channel; /* in that process: where job_answer() sends to */

	/* The answer. A record needs the plan, so only the job's process can write one. */
	struct outcome outcome;
	char *record;
	struct buf output[2]; /* with OUTPUT_KEPT: the start of standard output and error */
};

/* Only with the first do the jobs have standard input and the terminal. */
enum batch_output {
	OUTPUT_SHARED,	/* the caller's own descriptors, for one job at a time */
	OUTPUT_IN_TURN, /* passed on job by job, in the order in which they started */
	OUTPUT_KEPT,
	OUTPUT_NONE,
};

struct loop_watches {
	struct loop_watch *items;
	size_t len;
};

/* Set the members up to `data`. Of the functions, only `run` is required. */
struct batch {
	size_t len;   /* how many jobs there are */
	size_t width; /* how many may run at once */
	enum batch_output output;
	/* A request to end kills the jobs. Otherwise they get the signal, and time to clean up. */
	bool disposable;
	struct loop_watches watches; /* further input to serve meanwhile; borrowed */

	/* In the job's process: fills in the answer, with the outcome judged. */
	void (*run)(void *data, struct job *job);
	/* A waiting job that may start now, or NULL. Without this, all start in their order. */
	struct job *(*next)(void *data);
	/* Its process is gone. To return -1 kills the other jobs, and ends the batch. */
	int (*ended)(void *data, struct job *job);
	/* Comes before each wait. Jobs may have ended since, or added to their kept output. */
	void (*before_wait)(void *data);
	/* Between these two comes the output of the job, and of no other. */
	void (*before_output)(void *data, const struct job *job);
	void (*after_output)(void *data, const struct job *job);
	/* Writes a line of progress, which a terminal shows below the output. */
	void (*progress)(void *data, struct buf *line);
	void *data;

	struct job *items;
	int interrupted; /* the first signal that asked belljar to end, or 0 */
	bool from_keyboard;
	int output_failure; /* the errno with which output was first lost, or 0 */
};

/*
 * Runs the jobs; none starts after a request to end, or once output is lost. Ctrl-Z stops them
 * along with this process. Like jar_run(), it takes this process's signals and leaves them blocked.
 * Returns -1 and sets errno if it cannot wait for the jobs.
 */
int batch_run(struct batch *batch);
void batch_clear(struct batch *batch);

/* Whether standard error is a terminal on which `progress` can have its line. */
bool batch_can_show_progress(void);

/* Follows `run` by itself. A `run` that executes belljar anew has the new program call it. */
int job_answer(struct job *job);

/* What the caller left this process with, as far as it decides where signals go. */
bool caller_has_terminal(void);
/* Sets @set to the signals that ask a process to end, but for SIGHUP under nohup. */
void caller_ending_signals(sigset_t *set);
