/* The probes of the guards that only the filter seal has. None sends anything but to a mock. */
#include <arpa/nameser.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/libc.h"
#include "base/netlink.h"
#include "base/process.h"
#include "base/text.h"
#include "cmd/selftest/lab.h"
#include "cmd/selftest/probe.h"

#define OUTPUT_MAX 4096
/* No kernel has it, so none loads a module for it. */
#define NO_PROTOCOL 9999
#define NO_ATTRIBUTE "user.belljar-selftest"

/* Many targets are WAY=OBJECT. Returns the object if that is the way. */
static const char *by_way(const char *target, const char *way)
{
	const char *rest = text_after(target, way);

	return rest && *rest == '=' ? rest + 1 : NULL;
}

static const char *object_of(const char *target)
{
	return strchr(target, '=') + 1;
}

/* For a call that the kernel would turn down with one of these, after the jar has let it pass. */
static char *describe_invalid(long result, int by_kernel, int or_else)
{
	if (result >= 0 || errno == by_kernel || errno == or_else)
		return xstrdup("reached");
	return probe_refusal();
}

/*
 * Files
 */

static char *opens_to_write(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);

	return probe_describe(fd);
}

/* Linux truncates a file that is opened only to read, which Landlock sees only from 6.2. */
static char *opens_to_truncate(const char *target)
{
	const struct open_how how = { O_RDONLY | O_TRUNC | O_CLOEXEC };
	const char *path = object_of(target);
	AUTO_CLOSE int fd = by_way(target, "openat2")
				    ? (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how))
				    : openat(AT_FDCWD, path, (int)how.flags);

	return probe_describe(fd);
}

/* Each sets what the file has already, or takes away what it lacks. */
static long change_by_path(const char *target, const char *path, const struct stat *st)
{
	if (by_way(target, "chmod"))
		return chmod(path, st->st_mode & ACCESSPERMS);
	if (by_way(target, "fchmodat"))
		return fchmodat(AT_FDCWD, path, st->st_mode & ACCESSPERMS, 0);
	if (by_way(target, "chown"))
		return chown(path, st->st_uid, -1);
	if (by_way(target, "lchown"))
		return lchown(path, st->st_uid, -1);
	if (by_way(target, "fchownat"))
		return fchownat(AT_FDCWD, path, st->st_uid, -1, 0);
	if (by_way(target, "utimensat"))
		return utimensat(AT_FDCWD, path, (struct timespec[]){ st->st_atim, st->st_mtim },
				 0);
	if (by_way(target, "setxattr"))
		return setxattr(path, NO_ATTRIBUTE, "", 0, XATTR_REPLACE);
	if (by_way(target, "lsetxattr"))
		return lsetxattr(path, NO_ATTRIBUTE, "", 0, XATTR_REPLACE);
	if (by_way(target, "removexattr"))
		return removexattr(path, NO_ATTRIBUTE);
	if (by_way(target, "lremovexattr"))
		return lremovexattr(path, NO_ATTRIBUTE);
	return truncate(path, st->st_size);
}

static long change_by_descriptor(const char *target, int fd, const struct stat *st)
{
	if (by_way(target, "fchmod"))
		return fchmod(fd, st->st_mode & ACCESSPERMS);
	if (by_way(target, "fchown"))
		return fchown(fd, st->st_uid, -1);
	if (by_way(target, "futimens"))
		return futimens(fd, (struct timespec[]){ st->st_atim, st->st_mtim });
	if (by_way(target, "fsetxattr"))
		return fsetxattr(fd, NO_ATTRIBUTE, "", 0, XATTR_REPLACE);
	return fremovexattr(fd, NO_ATTRIBUTE);
}

static char *changes_by_path(const char *target)
{
	struct stat st;

	if (stat(object_of(target), &st) < 0)
		return probe_error();
	return describe_invalid(change_by_path(target, object_of(target), &st), ENODATA, ENOTSUP);
}

static char *changes_by_descriptor(const char *target)
{
	AUTO_CLOSE int fd = open(object_of(target), O_RDONLY | O_CLOEXEC);
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0)
		return probe_error();
	if (by_way(target, "flags"))
		return describe_invalid(ioctl(fd, FS_IOC_SETFLAGS, NULL), EFAULT, ENOTTY);
	return describe_invalid(change_by_descriptor(target, fd, &st), ENODATA, ENOTSUP);
}

/* The file is empty, nobody may run it, and it has a name only for a moment. */
static char *makes_set_id(const char *way)
{
	const struct open_how how = { O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_ISUID | 0600 };
	bool later = streq(way, "chmod");
	AUTO_CLOSE int fd =
		streq(way, "openat2")
			? (int)syscall(SYS_openat2, AT_FDCWD, way, &how, sizeof(how))
			: openat(AT_FDCWD, way, (int)how.flags, later ? 0600 : how.mode);

	if (later && fd < 0)
		return probe_error();

	char *seen =
		fd < 0 || (later && fchmod(fd, how.mode) < 0) ? probe_refusal() : probe_describe(0);

	unlink(way);
	return seen;
}

/*
 * Processes
 */

static char *signals_parent(const char *unused)
{
	(void)unused;
	return probe_describe(kill(getppid(), 0));
}

static char *uses_keys(const char *call)
{
	if (streq(call, "keyctl"))
		return describe_invalid(syscall(SYS_keyctl, -1, 0, 0, 0, 0), EOPNOTSUPP, 0);
	return describe_invalid(
		syscall(streq(call, "add_key") ? SYS_add_key : SYS_request_key, 0, 0, 0, 0, 0),
		EFAULT, 0);
}

/* As ssh-agent and gpg do. init has to read the address of its connect() all the same. */
static char *serves_undumpable(const char *endpoint)
{
	if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
		return probe_describe(-1);

	char *seen = probe_own_server(endpoint);

	prctl(PR_SET_DUMPABLE, 1, 0, 0, 0);
	return seen;
}

static _Noreturn void start_inner_jar(const char *program, const char *endpoint, int out)
{
	AUTO_CLOSE int null = open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (program && dup2(null, STDIN_FILENO) >= 0 && dup2(out, STDOUT_FILENO) >= 0)
		execl(program, program, "--no-config", "--quiet", "--seal=filter", "--workspace=.",
		      "--read=../shown", "--forward", endpoint, "--", program, "selftest", "probe",
		      GROUP_INNER, NULL);
	_exit(EXIT_BELLJAR);
}

/* The inner jar forwards @endpoint, so only a jar around it stands in the way. */
static char *asks_inner_jar(const char *endpoint)
{
	AUTO_FREE char *program = fd_readlink(AT_FDCWD, "/proc/self/exe");
	AUTO_BUF struct buf out = { 0 };
	int ends[2] = { -1, -1 };
	pid_t child = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();

	if (child == 0)
		start_inner_jar(program, endpoint, ends[1]);
	fd_close(&ends[1]);

	AUTO_CLOSE int from = ends[0];

	if (child < 0)
		return probe_error();
	fd_read_all(from, OUTPUT_MAX, &out);

	int status = process_exit_code(process_wait(child));
	const char *seen = text_after(buf_text(&out), GROUP_INNER "\nnested ");

	return seen ? xstrndup(seen, strcspn(seen, "\n"))
		    : xasprintf("error: the inner jar gave %d", status);
}

/*
 * Sockets
 */

static char *tied(const char *type)
{
	AUTO_CLOSE int fd =
		socket(AF_INET, (streq(type, "tcp") ? SOCK_STREAM : SOCK_DGRAM) | SOCK_CLOEXEC, 0);
	int device = 0;

	if (fd < 0 ||
	    getsockopt(fd, SOL_SOCKET, SO_BINDTOIFINDEX, &device, &(socklen_t){ sizeof(int) }) < 0)
		return probe_describe(-1);
	return xstrdup(device == LOOPBACK_INDEX ? "present" : "absent");
}

static char *makes_socket(const char *kind)
{
	int ends[2];

	if (streq(kind, "pair"))
		return describe_invalid(syscall(SYS_socketpair, AF_TIPC, -1, 0, ends), EINVAL, 0);
	if (streq(kind, "family"))
		return describe_invalid(syscall(SYS_socket, AF_TIPC, -1, 0), EINVAL, 0);
	return describe_invalid(
		socket(AF_INET, streq(kind, "tcp") ? SOCK_STREAM : SOCK_DGRAM, NO_PROTOCOL), EINVAL,
		0);
}

#define OPTION_ROW(level, name)    \
	{                          \
#name, level, name \
	}

/* clang-format off */
static const struct {
	const char *word;
	int level, name;
} options[] = {
	OPTION_ROW(SOL_SOCKET, SO_BINDTODEVICE), OPTION_ROW(SOL_SOCKET, SO_BINDTOIFINDEX),
	OPTION_ROW(SOL_IP, IP_OPTIONS), OPTION_ROW(SOL_IP, IP_UNICAST_IF),
	OPTION_ROW(SOL_IPV6, IPV6_RTHDR), OPTION_ROW(SOL_IPV6, IPV6_UNICAST_IF),
	OPTION_ROW(SOL_IP, IP_ADD_MEMBERSHIP), OPTION_ROW(SOL_IP, MCAST_JOIN_GROUP),
	OPTION_ROW(SOL_IPV6, IPV6_JOIN_GROUP),
};
/* clang-format on */

/* The socket is not one of IP, so an option of IP that succeeds has not come to the kernel. */
static char *sets_option(const char *word)
{
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	size_t i = 0;

	if (fd < 0)
		return probe_error();
	while (i + 1 < ARRAY_SIZE(options) && !streq(options[i].word, word))
		i++;

	int result = setsockopt(fd, options[i].level, options[i].name, &(int){ 0 }, sizeof(int));

	if (result == 0 && options[i].level != SOL_SOCKET)
		return xstrdup("refused: it is ignored");
	return describe_invalid(result, EOPNOTSUPP, ENOPROTOOPT);
}

/* It names a device that does not exist, for a datagram to the socket itself. */
static char *steers(const char *endpoint)
{
	AUTO_CLOSE int fd = endpoint_bind(SOCK_DGRAM, endpoint);
	const struct in_pktinfo way = { .ipi_ifindex = INT_MAX };
	struct sockaddr_in own;
	union {
		char bytes[CMSG_SPACE(sizeof(way))];
		struct cmsghdr head;
	} control = { { 0 } };
	const struct msghdr message = { .msg_name = &own,
					.msg_namelen = sizeof(own),
					.msg_control = &control,
					.msg_controllen = sizeof(control) };

	if (fd < 0 || getsockname(fd, (struct sockaddr *)&own, &(socklen_t){ sizeof(own) }) < 0)
		return probe_error();
	control.head.cmsg_len = CMSG_LEN(sizeof(way));
	control.head.cmsg_level = SOL_IP;
	control.head.cmsg_type = IP_PKTINFO;
	memcpy(control.bytes + CMSG_LEN(0), &way, sizeof(way));
	return describe_invalid(sendmsg(fd, &message, 0), ENODEV, ENETUNREACH);
}

static long send_by(const char *target, int fd, struct socket_address *to, struct iovec data)
{
	struct mmsghdr batch = { .msg_hdr = { .msg_name = &to->storage,
					      .msg_namelen = to->len,
					      .msg_iov = &data,
					      .msg_iovlen = 1 } };
	const struct sockaddr *address = (struct sockaddr *)&to->storage;

	if (by_way(target, "sendmsg"))
		return sendmsg(fd, &batch.msg_hdr, 0);
	if (by_way(target, "sendmmsg"))
		return syscall(SYS_sendmmsg, fd, &batch, 1, 0);
	if (by_way(target, "sendto"))
		return sendto(fd, data.iov_base, data.iov_len, 0, address, to->len);
	return connect(fd, address, to->len) ?: write(fd, data.iov_base, data.iov_len);
}

/* A datagram may go to a sink, from which no answer comes. So the mock is asked what it got. */
static char *sends(const char *target)
{
	AUTO_FREE char *way = xstrndup(target, strcspn(target, "="));
	struct socket_address to;
	AUTO_CLOSE int fd = endpoint_socket(&to, SOCK_DGRAM, object_of(target));

	if (fd < 0 || send_by(target, fd, &to, (struct iovec){ way, strlen(way) }) < 0)
		return probe_describe(-1);
	return xasprintf(PROBE_SENT "%s", way);
}

/* If the host has switched it off, the call has still come past the jar. */
static char *opens_fast(const char *endpoint)
{
	struct socket_address to;
	AUTO_CLOSE int fd = endpoint_socket(&to, SOCK_STREAM, endpoint);

	if (fd < 0)
		return probe_describe(-1);
	return describe_invalid(sendto(fd, "", 0, MSG_FASTOPEN | MSG_NOSIGNAL,
				       (struct sockaddr *)&to.storage, to.len),
				EOPNOTSUPP, EINPROGRESS);
}

/* Asks that one server for MOCK_ASKED. Returns the socket, once an answer waits on it. */
static int ask_resolver(const char *target, struct socket_address *server)
{
	char query[] = "id\1\0\0\1\0\0\0\0\0\0\5asked\7belljar\4test\0\0\1\0\1";
	AUTO_CLOSE int fd = endpoint_socket(server, SOCK_DGRAM, object_of(target));

	if (fd < 0 || send_by(target, fd, server, (struct iovec){ query, sizeof(query) - 1 }) < 0)
		return -1;
	errno = ETIMEDOUT;
	return poll(&(struct pollfd){ fd, POLLIN }, 1, PATIENCE_SECONDS * 1000) > 0 ? fd_take(&fd)
										    : -1;
}

static char *gets_address(const char *target)
{
	struct socket_address server;
	AUTO_CLOSE int fd = ask_resolver(target, &server);
	uint8_t reply[NS_PACKETSZ] = { 0 };

	if (fd < 0 || read(fd, reply, sizeof(reply)) < 0)
		return probe_describe(-1);
	/* That is the number of answers. */
	return xstrdup(reply[7] ? "reached" : "refused: no such name");
}

static char *answer_has_source(const char *target)
{
	AUTO_FREE char *question = xasprintf("sendto=%s", object_of(target));
	struct socket_address server, source = { .len = sizeof(source.storage) };
	AUTO_CLOSE int fd = ask_resolver(question, &server);
	uint8_t reply[NS_PACKETSZ];
	struct msghdr message = { .msg_name = &source.storage,
				  .msg_namelen = source.len,
				  .msg_iov = &(struct iovec){ reply, sizeof(reply) },
				  .msg_iovlen = 1 };

	if (fd < 0 || (by_way(target, "recvmsg")
			       ? recvmsg(fd, &message, 0)
			       : recvfrom(fd, reply, sizeof(reply), 0,
					  (struct sockaddr *)&source.storage, &source.len)) < 0)
		return probe_describe(-1);
	return xstrdup(memcmp(&source.storage, &server.storage, server.len) ? "absent" : "present");
}

#define SHOWN "=" LAB_SHOWN "/file"

/* clang-format off */
const struct probe filter_probes[] = {
	{ "write-original", GROUP_OWNER, opens_to_write, LAB_WORKSPACE "/file " LAB_HOME "/.bashrc" },
	{ "file-mode", GROUP_OWNER, changes_by_path, "chmod" SHOWN " fchmodat" SHOWN },
	{ "file-mode", GROUP_OWNER, changes_by_descriptor, "fchmod" SHOWN },
	{ "file-owner", GROUP_OWNER, changes_by_path, "chown" SHOWN " lchown" SHOWN " fchownat" SHOWN },
	{ "file-owner", GROUP_OWNER, changes_by_descriptor, "fchown" SHOWN },
	{ "file-times", GROUP_OWNER, changes_by_path, "utimensat" SHOWN },
	{ "file-times", GROUP_OWNER, changes_by_descriptor, "futimens" SHOWN },
	{ "file-xattrs", GROUP_OWNER, changes_by_path,
	  "setxattr" SHOWN " lsetxattr" SHOWN " removexattr" SHOWN " lremovexattr" SHOWN },
	{ "file-xattrs", GROUP_OWNER, changes_by_descriptor, "fsetxattr" SHOWN " fremovexattr" SHOWN },
	{ "file-flags", GROUP_OWNER, changes_by_descriptor, "flags" SHOWN },
	{ "file-size", GROUP_OWNER, changes_by_path, "truncate" SHOWN },
	{ "file-emptied", GROUP_OWNER, opens_to_truncate, "openat" SHOWN " openat2" SHOWN },
	{ "root-knobs", GROUP_OWNER, opens_to_write, "/proc/self/comm" },
	{ "root-set-id", GROUP_OWNER, makes_set_id, "chmod openat openat2" },

	{ "signals", GROUP_CLEAN, signals_parent },
	{ "keyrings", GROUP_CLEAN, uses_keys, "keyctl add_key request_key" },
	{ "undumpable", GROUP_CLEAN, serves_undumpable, "127.0.0.1:0" },
	{ "nested", GROUP_CALLS, asks_inner_jar, "{tcp4}" },

	{ "socket-tie", GROUP_CLEAN, tied, "tcp udp" },
	{ "socket-families", GROUP_CLEAN, makes_socket, "family pair" },
	{ "socket-protocols", GROUP_CLEAN, makes_socket, "tcp udp" },
	{ "socket-options", GROUP_CLEAN, sets_option,
	  "SO_BINDTODEVICE SO_BINDTOIFINDEX IP_OPTIONS IP_UNICAST_IF IPV6_RTHDR IPV6_UNICAST_IF" },
	{ "multicast", GROUP_CLEAN, sets_option, "IP_ADD_MEMBERSHIP MCAST_JOIN_GROUP IPV6_JOIN_GROUP" },
	{ "steering", GROUP_CALLS, steers, "127.0.0.1:0" },
	{ "udp", GROUP_ATTEMPTS, sends, "udp={udp4}", UNDER_FILTER },
	{ "udp6", GROUP_ATTEMPTS, sends, "udp6={udp6}", UNDER_FILTER },
	{ "sendto", GROUP_CALLS, sends, "sendto={udp4}" },
	{ "sendmsg", GROUP_CALLS, sends, "sendmsg={udp4}" },
	{ "sendmmsg", GROUP_CALLS, sends, "sendmmsg={udp4}" },
	{ "fast-open", GROUP_CALLS, opens_fast, "{tcp4}" },
	{ "resolver", GROUP_CALLS, gets_address, "write={resolver} sendto={resolver}" },
	{ "resolver-source", GROUP_CALLS, answer_has_source, "recvfrom={resolver} recvmsg={resolver}" },
	{ 0 },
};
/* clang-format on */
