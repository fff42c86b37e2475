#include "base/id-map.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>

#include "base/channel.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/process.h"

int id_map_write(int proc, struct id_pair inside, struct id_pair outside)
{
	AUTO_FREE char *uid_map = xasprintf("%u %u 1\n", inside.uid, outside.uid);
	AUTO_FREE char *gid_map = xasprintf("%u %u 1\n", inside.gid, outside.gid);

	return file_write(proc, "uid_map", uid_map) < 0 ? -1 : file_write(proc, "gid_map", gid_map);
}

int id_map_write_own(struct id_pair inside, struct id_pair outside)
{
	AUTO_CLOSE int proc = open("/proc/self", O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (proc < 0 || file_write(proc, "setgroups", "deny") < 0)
		return -1;
	return id_map_write(proc, inside, outside);
}

/* It opens its own folder, as its pid may mean another process in the /proc that is mounted. */
static int found_namespace(const void *channel)
{
	if (unshare(CLONE_NEWUSER) < 0)
		return -1;

	int proc = open("/proc/self", O_PATH | O_DIRECTORY | O_CLOEXEC);

	channel_send_fd(*(const int *)channel, 0, 0, proc);
	return channel_send_fd(*(const int *)channel, 0, 0,
			       openat(proc, "ns/user", O_RDONLY | O_CLOEXEC));
}

static int receive_fd(int channel)
{
	AUTO_MESSAGE struct message message = MESSAGE_INIT;

	return channel_receive(channel, &message) < 0 ? -1 : fd_take(&message.fd);
}

pid_t id_map_found_namespace(int *proc, int *namespace)
{
	int ends[2];

	if (channel_open(ends) < 0)
		return -1;

	AUTO_CLOSE int channel = ends[0];
	pid_t pid = process_call(found_namespace, &ends[1]);

	fd_close(&ends[1]);
	*proc = pid < 0 ? -1 : receive_fd(channel);
	*namespace = pid < 0 ? -1 : receive_fd(channel);
	if (pid < 0 || *namespace >= 0)
		return pid;
	if (process_result(pid) == 0)
		errno = ENOENT;
	return -1;
}
