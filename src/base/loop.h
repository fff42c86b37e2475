/* The event loop: level-triggered descriptors and one-shot timers, owned by their users. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/epoll.h>

#define LOOP_BATCH 64

/* Set the first three members, and keep the struct in place while it is watched. */
struct loop_watch {
	int fd;
	void (*ready)(void *data, uint32_t events);
	void *data;
	uint32_t events; /* what the loop waits for now */
};

/* Set the first two members, and keep the struct in place while it runs. */
struct loop_timer {
	void (*expired)(void *data);
	void *data;
	uint64_t deadline; /* 0 while it is stopped */
	struct loop_timer *previous, *next;
};

struct loop {
	int epoll;
	struct loop_timer *first, *last; /* by deadline */
	struct epoll_event batch[LOOP_BATCH];
	int batch_len;
};

/* Those that return an int give -1 and set errno when they fail. */
int loop_open(struct loop *loop);
void loop_close(struct loop *loop);

/*
 * Waits for @events on the descriptor from now on. With 0 the loop forgets it, along with any
 * event not yet delivered, so that a callback may then close and free any watch.
 */
int loop_watch(struct loop *loop, struct loop_watch *watch, uint32_t events);
/* Forgets it in that way, and closes its descriptor. */
void loop_drop(struct loop *loop, struct loop_watch *watch);

/* Starts or restarts a timer, to expire in @delay nanoseconds. */
void loop_timer_start(struct loop *loop, struct loop_timer *timer, uint64_t delay);
void loop_timer_stop(struct loop *loop, struct loop_timer *timer);

/* Runs the callbacks that are due; with @wait, sleeps until one is. Not for a callback to call. */
int loop_step(struct loop *loop, bool wait);
