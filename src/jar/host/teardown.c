#include "jar/host/teardown.h"

#include "base/channel.h"
#include "base/fd.h"

void teardown_prepare(struct teardown *teardown, int *namespace)
{
	int *ends = teardown->ends;

	/*
	 * A socket that waits in its own queue can be freed only by the collector of Unix sockets,
	 * which since Linux 6.8 runs in a worker; and the namespace waits in the same queue.
	 */
	if (*namespace >= 0 && channel_open(ends) == 0) {
		channel_send_fd(ends[0], 0, 0, *namespace);
		channel_send_fd(ends[0], 0, 0, ends[1]);
	} else {
		ends[0] = ends[1] = -1;
	}
	fd_close(namespace);
}

void teardown_begin(struct teardown *teardown)
{
	/* The first close leaves that socket to the collector, and the second wakes it. */
	fd_close(&teardown->ends[1]);
	fd_close(&teardown->ends[0]);
}
