/*
 * Keeps the output of stages apart. They take turns in the order in which they started: the first
 * is shown as it prints, and the others wait in the spool.
 */
#pragma once

#include "base/loop.h"
#include "batch/console.h"

struct output;
struct turn;

/* A pipe from a stage. */
struct outlet {
	struct loop_watch watch; /* its descriptor is -1 after the end */
	struct turn *turn;
	int stream;
};

struct turn {
	struct output *output;
	const struct stage *stage;
	struct outlet outlets[2];
	struct spool_chain chain;
	struct spool_piece *held; /* the spool had no room for it, so the stage waits */
	struct turn *next;
};

struct output {
	struct loop *loop;
	struct console console;
	struct spool spool;
	struct turn *first, *last;
	struct spool_piece *piece; /* room to work in */
	int failure;		   /* the errno with which output was first lost, or 0 */
};

void output_init(struct output *output, const struct suite *suite, struct loop *loop,
		 const struct loop_watch *signals);

/* Frees everything and shows nothing, as a forked process needs it. */
void output_clear(struct output *output);

/*
 * Gives @stage the next turn. Unless @ends is NULL, its output is captured: they get the pipes for
 * its descriptors 1 and 2, the second -1 if one serves both. On failure it returns -1 and sets
 * errno, and the turn is taken all the same.
 */
int output_enter(struct output *output, const struct stage *stage, int ends[2]);

/* Passes the turn on for as long as its stage has ended and all of its output is shown. */
void output_advance(struct output *output);
