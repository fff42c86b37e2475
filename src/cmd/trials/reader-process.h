/* The process that reads a trial's output. Those are the command's bytes, so it has no rights. */
#pragma once

#include "frameworks/test-command.h"
#include "plan/plan.h"

struct reader_process {
	pid_t pid;
	int leash; /* once this is closed, it takes what is waiting and ends */
};

/*
 * Leads this process's standard output and error to a new one, which will write the packed results
 * to @out. Else -1 and errno.
 */
int reader_process_start(struct reader_process *reader, const struct test_calls *calls,
			 const struct plan *plan, int out);

/* Waits for it. Returns -1 unless it has written them. */
int reader_process_finish(struct reader_process *reader);
