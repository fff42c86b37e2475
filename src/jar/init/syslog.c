#include "jar/init/syslog.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "plan/system.h"

/* The kernel queues ten messages or so, and then makes the sender wait. */
static void discard(void *data, uint32_t events)
{
	const struct loop_watch *watch = data;

	(void)events;
	recv(watch->fd, NULL, 0, 0);
}

int syslog_open(struct loop_watch *watch, struct loop *loop, struct error *error)
{
	const struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = SYSTEM_LOG_SOCKET };
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	*watch = (struct loop_watch){ .fd = fd, .ready = discard, .data = watch };
	if (fd >= 0 && bind(fd, (const struct sockaddr *)&address, sizeof(address)) == 0 &&
	    loop_watch(loop, watch, EPOLLIN) == 0)
		return 0;
	/* The user has hidden the folder, or closed it. */
	if (errno == EROFS || errno == EACCES || errno == ENOENT)
		return 0;
	return error_set(error, errno, "cannot listen on " SYSTEM_LOG_SOCKET);
}
