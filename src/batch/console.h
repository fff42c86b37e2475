/* What the user sees while stages run: a heading over each one's output, and a line of progress. */
#pragma once

#include "base/loop.h"
#include "batch/spool.h"
#include "cmd/stage/suite.h"

struct console {
	const struct suite *suite;
	const struct loop_watch *signals; /* served even while a reader keeps us waiting */
	size_t opened, chosen;
	bool groups;	   /* GitHub Actions folds each stage's output */
	bool has_progress; /* standard error is a terminal that can redraw a line */
	bool progress_shown;
	bool mid_line[3]; /* by descriptor: what came last did not end its line */
	bool one_stream;  /* standard output and standard error are the same file */
};

void console_init(struct console *console, const struct suite *suite,
		  const struct loop_watch *signals);

/* Between these two comes the output of @stage, and of no other. */
void console_open(struct console *console, const struct stage *stage);
void console_close(struct console *console, const struct stage *stage);

/*
 * Passes on output that was captured. Returns -1 and sets errno on failure, which includes a
 * reader that has stalled when the suite is interrupted.
 */
int console_write(struct console *console, const struct spool_piece *piece);

/* Shows @text below the output, until anything else is shown. NULL only takes it away. */
void console_progress(struct console *console, const char *text);
