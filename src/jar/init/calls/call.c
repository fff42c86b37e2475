#include "jar/init/calls/call.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/audit.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"

#define MOUNTINFO_MAX (16 << 20)

void call_answer(int listener, uint64_t id, int64_t result)
{
	struct seccomp_notif_resp answer = { .id = id };

	if (result == CALL_GOES_ON)
		answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
	else if (result < 0)
		answer.error = (int)result;
	else
		answer.val = result;
	if (result != CALL_ANSWERED)
		ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

bool call_waits(const struct call *call)
{
	return ioctl(call->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->notice.id) == 0;
}

uint64_t call_argument(const struct call *call, int index)
{
	uint64_t value = call->notice.data.args[index];

	return call->notice.data.arch & __AUDIT_ARCH_64BIT ? value : (uint32_t)value;
}

int call_read(const struct call *call, uint64_t address, void *data, size_t len)
{
	return process_peek((pid_t)call->notice.pid, address, data, len);
}

int call_write(const struct call *call, uint64_t address, const void *data, size_t len)
{
	return process_poke((pid_t)call->notice.pid, address, data, len);
}

char *call_read_text(const struct call *call, uint64_t address)
{
	return process_peek_text((pid_t)call->notice.pid, address);
}

static char *proc_path(const struct call *call, const char *name)
{
	return xasprintf("/proc/%u/%s", call->notice.pid, name);
}

int call_open_proc(const struct call *call, const char *name, int flags)
{
	AUTO_FREE char *path = proc_path(call, name);

	return open(path, flags | O_CLOEXEC);
}

static int open_from(const struct call *call, const char *link, const char *path, int flags,
		     uint64_t resolve)
{
	struct open_how how = { flags | O_PATH | O_CLOEXEC, 0, resolve | RESOLVE_NO_MAGICLINKS };
	AUTO_CLOSE int start = call_open_proc(call, link, O_PATH);

	if (start < 0 || !*path)
		return fd_take(&start);
	return (int)syscall(SYS_openat2, start, path, &how, sizeof(how));
}

static char *read_link(const struct call *call, const char *name)
{
	AUTO_FREE char *path = proc_path(call, name);

	return fd_readlink(AT_FDCWD, path);
}

/* For a path that climbs, or meets a link to an absolute one: that must mean the task's root. */
static int open_by_way_of_root(const struct call *call, const char *link, const char *path,
			       int flags)
{
	AUTO_FREE char *root = read_link(call, "root");
	AUTO_FREE char *start = read_link(call, link);
	const char *below = root && start ? path_below(start, root) : NULL;
	AUTO_FREE char *full = below ? xasprintf("/%s/%s", below, path) : NULL;

	errno = ENOENT;
	return full ? open_from(call, "root", full, flags, RESOLVE_IN_ROOT) : -1;
}

int call_open(const struct call *call, int dir, const char *path, int flags)
{
	const char *own = text_after(path, "/proc/self/fd/");
	uint64_t number;

	/* That is how the C library changes a file without following a link. */
	if (own && text_to_number(own, INT_MAX, &number)) {
		dir = (int)number;
		path = "";
	}
	if (*path == '/')
		return open_from(call, "root", path, flags, RESOLVE_IN_ROOT);

	AUTO_FREE char *link = dir == AT_FDCWD ? xstrdup("cwd") : xasprintf("fd/%d", dir);
	int fd = open_from(call, link, path, flags, RESOLVE_BENEATH);

	return fd >= 0 || errno != EXDEV ? fd : open_by_way_of_root(call, link, path, flags);
}

int call_give_fd(const struct call *call, int fd, int number, bool close_on_exec)
{
	struct seccomp_notif_addfd gift = {
		.id = call->notice.id,
		.flags = number < 0 ? 0 : SECCOMP_ADDFD_FLAG_SETFD,
		.srcfd = fd,
		.newfd = number < 0 ? 0 : number,
		.newfd_flags = close_on_exec ? O_CLOEXEC : 0,
	};

	return ioctl(call->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &gift);
}

bool call_is_inner_tmpfs(int fd)
{
	struct statfs fs;
	struct stat st;

	if (fstatfs(fd, &fs) < 0 || fs.f_type != TMPFS_MAGIC || fstat(fd, &st) < 0)
		return false;

	AUTO_FREE char *ours = file_read(AT_FDCWD, "/proc/self/mountinfo", MOUNTINFO_MAX);
	AUTO_FREE char *device = xasprintf(" %u:%u ", major(st.st_dev), minor(st.st_dev));

	return ours && !strstr(ours, device);
}
