/* A batch while it runs. This is for the files of this folder alone. */
#pragma once

#include "batch/batch.h"

/* A pipe from a job. */
struct job_pipe {
	struct loop_watch watch; /* its descriptor is -1 after the end */
	struct worker *worker;
	int stream; /* the descriptor that it is meant for */
};

/* A job from its start until all of its output has been passed on. */
struct worker {
	struct pool *pool;
	struct job *job;
	pid_t pid;
	struct loop_watch channel;
	struct job_pipe pipes[2];
	size_t spooled;			   /* how many of its chunks wait in the spool */
	off_t first_spooled, last_spooled; /* and where */
	struct output_chunk *held;	   /* the spool had no room for it, so the job waits */
	struct worker *next;
};

struct pool {
	struct batch *batch;
	struct loop loop;
	struct worker *first, *last; /* in the order of their start; it is the first one's turn */
	size_t started, running;

	struct loop_watch signals;
	unsigned int requests; /* to end */
	bool abandoned;	       /* the jobs were killed, and their answers no longer count */
	bool shares_terminal;  /* the job stays in our group, so the keyboard reaches it */

	int spool; /* -1 until output has to wait */
	off_t spool_end;
	size_t spooled;
	struct loop_timer progress;
	bool progress_shown;
	bool mid_line[3]; /* by descriptor: what came last did not end its line */
	bool one_stream;  /* standard output and standard error are the same file */
};

/* Fills in the answer of @job from @channel. Returns -1 unless a whole one came. */
int job_receive(struct job *job, int channel);

void output_start(struct pool *pool);
void output_erase_progress(struct pool *pool);

/*
 * Gives @worker the next turn. If its output is captured, @ends get the pipes for its descriptors
 * 1 and 2, the second -1 if one serves both. On failure it returns -1 and sets errno, and the turn
 * is taken all the same.
 */
int output_enter(struct worker *worker, int ends[2]);

/* Passes the turn on for as long as its job has ended and all of its output is shown. */
void output_advance(struct pool *pool);

/* Frees the first worker. It shows nothing and leaves epoll alone, as a forked process needs it. */
void output_drop_first(struct pool *pool);
