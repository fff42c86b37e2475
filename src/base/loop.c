#include "base/loop.h"

#include <errno.h>
#include <limits.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/fd.h"

int loop_open(struct loop *loop)
{
	*loop = (struct loop){ .epoll = epoll_create1(EPOLL_CLOEXEC) };
	return loop->epoll < 0 ? -1 : 0;
}

void loop_close(struct loop *loop)
{
	fd_close(&loop->epoll);
}

int loop_watch(struct loop *loop, struct loop_watch *watch, uint32_t events)
{
	struct epoll_event event = { .events = events, .data.ptr = watch };
	int operation = watch->events ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;

	if (events == watch->events)
		return 0;
	if (!events) {
		operation = EPOLL_CTL_DEL;
		watch->events = 0;
		for (int i = 0; i < loop->batch_len; i++)
			if (loop->batch[i].data.ptr == watch)
				loop->batch[i].data.ptr = NULL;
	}
	if (epoll_ctl(loop->epoll, operation, watch->fd, &event) < 0)
		return -1;
	watch->events = events;
	return 0;
}

void loop_drop(struct loop *loop, struct loop_watch *watch)
{
	loop_watch(loop, watch, 0);
	fd_close(&watch->fd);
}

void loop_timer_stop(struct loop *loop, struct loop_timer *timer)
{
	if (!timer->deadline)
		return;
	*(timer->previous ? &timer->previous->next : &loop->first) = timer->next;
	*(timer->next ? &timer->next->previous : &loop->last) = timer->previous;
	timer->deadline = 0;
}

void loop_timer_start(struct loop *loop, struct loop_timer *timer, uint64_t delay)
{
	loop_timer_stop(loop, timer);
	timer->deadline = clock_now() + delay;

	/* Many timers at once share one delay, so a new one belongs at or near the end. */
	timer->previous = loop->last;
	while (timer->previous && timer->previous->deadline > timer->deadline)
		timer->previous = timer->previous->previous;
	timer->next = timer->previous ? timer->previous->next : loop->first;
	*(timer->previous ? &timer->previous->next : &loop->first) = timer;
	*(timer->next ? &timer->next->previous : &loop->last) = timer;
}

static int milliseconds_to_sleep(const struct loop *loop)
{
	if (!loop->first)
		return -1;

	uint64_t now = clock_now();

	if (loop->first->deadline <= now)
		return 0;
	return (int)MIN((loop->first->deadline - now + MILLISECOND - 1) / MILLISECOND, INT_MAX);
}

int loop_step(struct loop *loop, bool wait)
{
	int ready = epoll_wait(loop->epoll, loop->batch, LOOP_BATCH,
			       wait ? milliseconds_to_sleep(loop) : 0);

	if (ready < 0)
		return errno == EINTR ? 0 : -1;
	loop->batch_len = ready;
	for (int i = 0; i < ready; i++) {
		struct loop_watch *watch = loop->batch[i].data.ptr;

		if (watch)
			watch->ready(watch->data, loop->batch[i].events);
	}
	loop->batch_len = 0;

	for (uint64_t now = clock_now(); loop->first && loop->first->deadline <= now;) {
		struct loop_timer *timer = loop->first;

		loop_timer_stop(loop, timer);
		timer->expired(timer->data);
	}
	return 0;
}
