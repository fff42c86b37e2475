/* One message of a call that sends or receives. What fails returns -1 and sets errno. */
#pragma once

#include "jar/filter/calls/trap.h"

/* All are addresses and sizes in the task's memory. */
struct payload {
	uint64_t header; /* its struct msghdr, or 0 */
	uint64_t name;
	uint32_t name_len;
	uint64_t data, count; /* bytes; with a header, the items of a struct iovec */
	uint64_t control, control_len;
};

/* That of the call, or for sendmmsg() the one at @index. */
int payload_find(const struct trap *trap, size_t index, struct payload *payload);

/*
 * Copies between @bytes and the first @len of the task's, towards the task with @to_task. Returns
 * how many the task's buffers have in all.
 */
int64_t payload_copy(const struct trap *trap, const struct payload *payload, void *bytes,
		     size_t len, bool to_task);

/* Tells a receiver that its message is from @address, and came with no control data. */
int payload_set_source(const struct trap *trap, const struct payload *payload, const void *address,
		       uint32_t len);
/* Tells the caller of sendmmsg() how much of this one was sent. */
int payload_set_sent(const struct trap *trap, const struct payload *payload, uint32_t len);
