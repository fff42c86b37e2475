/*
 * Which processes to ask first for a new socket. Reading a process's descriptors is slow, but
 * reading its CPU clock is not, and one that has just sent a packet has just run.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct numbers {
	int *items;
	size_t len;
};

void numbers_clear(struct numbers *numbers);

/* Adds the entries of a folder in /proc that are numbers. They come in rising order. */
int numbers_list(int dir, const char *path, struct numbers *numbers);

struct ranked_process {
	pid_t pid;
	uint64_t cpu;	      /* nanoseconds so far */
	uint64_t round, gain; /* the last round that found more, and how much more */
};

/* All zeroes is one that was never updated. */
struct ranking {
	struct ranked_process *items; /* by pid */
	size_t len;
	uint64_t round;
	pid_t newest; /* the last pid given out by then */
};

/* The last pid given out in this namespace, or 0. @loadavg is a descriptor of /proc/loadavg. */
pid_t ranking_newest_pid(int loadavg);

/*
 * Adds the processes in @proc to @pids: the few newest, and then those that ran last and most.
 * Unless @thorough, it spares the slow listing of @proc, and may miss some.
 */
void ranking_update(struct ranking *ranking, int proc, bool thorough, struct numbers *pids);
