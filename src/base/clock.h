/* Time, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)

/* A time before 1970 gives 0. */
static inline uint64_t clock_count(const struct timespec *time)
{
	return time->tv_sec < 0 ? 0 : time->tv_sec * SECOND + time->tv_nsec;
}

static inline uint64_t clock_read(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return clock_count(&now);
}

/* The clock for deadlines and durations. */
static inline uint64_t clock_now(void)
{
	return clock_read(CLOCK_MONOTONIC);
}
