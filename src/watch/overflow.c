#include "watch/overflow.h"

#include <linux/sock_diag.h>
#include <sys/socket.h>

int overflow_delay(int fd)
{
	/* The kernel cuts this down to net.core.rmem_max, and spends it only on what waits. */
	const int size = 4 << 20;

	return setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size));
}

/* Unlike the counter of a firewall rule, this one can be read without a capability. */
uint32_t overflow_count(int fd, uint32_t *known)
{
	uint32_t memory[SK_MEMINFO_VARS], before = *known;
	socklen_t len = sizeof(memory);

	if (getsockopt(fd, SOL_SOCKET, SO_MEMINFO, memory, &len) == 0)
		*known = memory[SK_MEMINFO_DROPS];
	return *known - before;
}
