#include "jar/filter/calls/trap.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/net.h>
#include <sys/socket.h>
#include <sys/xattr.h>

#include "base/fd.h"
#include "base/process.h"
#include "base/text.h"

#define OPEN_TRIES 16

/* clang-format off */
static const struct {
	enum trap_name name;
	size_t arguments;
} socket_calls[] = {
	[SYS_SOCKET] = { TRAP_SOCKET, 3 },     [SYS_CONNECT] = { TRAP_CONNECT, 3 },
	[SYS_SENDTO] = { TRAP_SENDTO, 6 },     [SYS_SENDMSG] = { TRAP_SENDMSG, 3 },
	[SYS_SENDMMSG] = { TRAP_SENDMMSG, 4 }, [SYS_RECVFROM] = { TRAP_RECVFROM, 6 },
	[SYS_RECVMSG] = { TRAP_RECVMSG, 3 },   [SYS_SETSOCKOPT] = { TRAP_SETSOCKOPT, 5 },
	[SYS_SOCKETPAIR] = { TRAP_SOCKETPAIR, 4 },
};
/* clang-format on */

int trap_read(struct trap *trap, enum trap_name name)
{
	uint32_t words[ARRAY_SIZE(trap->arguments)] = { 0 };
	uint64_t number = call_argument(&trap->call, 0);

	trap->name = name;
	trap->word = trap->call.notice.data.arch & __AUDIT_ARCH_64BIT ? 8 : 4;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		trap->arguments[i] = call_argument(&trap->call, (int)i);
	if (name != TRAP_SOCKETCALL || number >= ARRAY_SIZE(socket_calls) ||
	    !socket_calls[number].name)
		return 0;
	if (call_read(&trap->call, trap->arguments[1], words,
		      socket_calls[number].arguments * sizeof(*words)) < 0)
		return -1;
	trap->name = socket_calls[number].name;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		trap->arguments[i] = words[i];
	return 0;
}

pid_t trap_process(const struct trap *trap)
{
	long pid = process_read_number((pid_t)trap->call.notice.pid, "status", "\nTgid:", 10);

	return pid < 0 ? 0 : (pid_t)pid;
}

int64_t trap_failure(void)
{
	/* A program that its user may run but not read is closed to init. */
	return errno == EPERM ? -EACCES : -errno;
}

static char *name_socket(const struct trap *trap)
{
	return process_descriptor_path((pid_t)trap->call.notice.pid, (int)trap->arguments[0]);
}

int trap_socket_kind(const struct trap *trap, struct socket_kind *kind)
{
	AUTO_FREE char *path = name_socket(trap);
	char name[32] = "";

	if (getxattr(path, "system.sockprotoname", name, sizeof(name) - 1) < 0) {
		errno = errno == ENOENT ? EBADF : errno == EACCES ? EACCES : ENOTSOCK;
		return -1;
	}
	*kind = (struct socket_kind){ PROTOCOL_OTHER, strstr(name, "v6") ? AF_INET6 : AF_INET };
	if (strstr(name, "TCP"))
		kind->protocol = PROTOCOL_TCP;
	else if (text_after(name, "UDP"))
		kind->protocol = PROTOCOL_UDP;
	else if (text_after(name, "PING"))
		kind->protocol = PROTOCOL_ICMP;
	else if (text_after(name, "UNIX") || streq(name, "NETLINK") || streq(name, "ALG"))
		kind->family = AF_UNSPEC;
	return 0;
}

ino_t trap_socket_inode(const struct trap *trap)
{
	AUTO_FREE char *path = name_socket(trap);
	struct stat st;

	return stat(path, &st) == 0 && S_ISSOCK(st.st_mode) ? st.st_ino : 0;
}

int trap_replace_socket(struct trap *trap, int fd)
{
	AUTO_CLOSE int socket = fd;
	AUTO_FREE char *file = xasprintf("fdinfo/%d", (int)trap->arguments[0]);
	long flags =
		socket < 0 ? -1
			   : process_read_number((pid_t)trap->call.notice.pid, file, "\nflags:", 8);

	if (flags < 0 || fcntl(socket, F_SETFL, flags & O_NONBLOCK) < 0)
		return -1;
	trap->gift = (struct gift){ fd_take(&socket), (int)trap->arguments[0], flags & O_CLOEXEC };
	return !(flags & O_NONBLOCK);
}

int trap_pair_socket(struct trap *trap)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0)
		return -1;

	AUTO_CLOSE int ours = ends[0];

	return trap_replace_socket(trap, ends[1]) < 0 ? -1 : fd_take(&ours);
}

/* To init, those links would name its own descriptors. */
static const char *start_at_descriptor(const char *path, int *dir)
{
	const char *number = text_after(path, "/proc/self/fd/") ?: text_after(path, "/dev/fd/");
	size_t digits = number ? strspn(number, "0123456789") : 0;

	if (text_after(path, "/proc/self/cwd/")) {
		*dir = AT_FDCWD;
		return path + strlen("/proc/self/cwd/");
	}
	if (!digits || (number[digits] && number[digits] != '/'))
		return path;
	*dir = (int)strtol(number, NULL, 10);
	return number + digits + strspn(number + digits, "/");
}

int trap_open(const struct trap *trap, int dir, const char *path, int flags, char **real)
{
	AUTO_CLOSE int fd = -1;

	path = start_at_descriptor(path, &dir);
	/* A rename anywhere on the host can make the kernel give up on a path with "..". */
	for (int i = 0; i < OPEN_TRIES && fd < 0 && (!i || errno == EAGAIN); i++)
		fd = call_open(&trap->call, dir, path, flags);
	if (fd < 0 && errno == ENOENT && !*path && dir != AT_FDCWD)
		errno = EBADF;

	AUTO_FREE char *link = fd < 0 ? NULL : xasprintf("/proc/self/fd/%d", fd);

	*real = link ? fd_readlink(AT_FDCWD, link) : NULL;
	return fd_take(&fd);
}
