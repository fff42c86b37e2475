#include "trace/traced-calls.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <search.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/libc.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"

#define CWD (-1)
#define NOBODY 65534

/* Where struct statx has its two ids. Not every C library has it, and the kernel's may clash. */
#define STATX_IDS_AT 20

enum path_access {
	READS,
	WRITES,
	OPENS, /* the next argument says how */
};

/* clang-format off */
static const struct path_call {
	uint64_t number;
	int dir, path; /* which arguments */
	enum path_access access;
} path_calls[] = {
	{ SYS_openat, 0, 1, OPENS },       { SYS_openat2, 0, 1 },
	{ SYS_newfstatat, 0, 1 },          { SYS_statx, 0, 1 },
	{ SYS_faccessat, 0, 1 },           { 439 /* faccessat2 */, 0, 1 },
	{ SYS_readlinkat, 0, 1 },          { SYS_chdir, CWD, 0 },
	{ SYS_execve, CWD, 0 },            { SYS_statfs, CWD, 0 },
	{ SYS_mkdirat, 0, 1, WRITES },     { SYS_unlinkat, 0, 1, WRITES },
	{ SYS_renameat2, 2, 3, WRITES },   { SYS_symlinkat, 1, 2, WRITES },
	{ SYS_linkat, 2, 3, WRITES },      { SYS_fchmodat, 0, 1, WRITES },
	{ SYS_utimensat, 0, 1, WRITES },   { SYS_truncate, CWD, 0, WRITES },
#ifdef SYS_renameat
	{ SYS_renameat, 2, 3, WRITES },
#endif
#ifdef SYS_open
	{ SYS_open, CWD, 0, OPENS },       { SYS_access, CWD, 0 },
	{ SYS_stat, CWD, 0 },              { SYS_lstat, CWD, 0 },
	{ SYS_readlink, CWD, 0 },          { SYS_creat, CWD, 0, WRITES },
	{ SYS_mkdir, CWD, 0, WRITES },     { SYS_rmdir, CWD, 0, WRITES },
	{ SYS_unlink, CWD, 0, WRITES },    { SYS_rename, CWD, 1, WRITES },
	{ SYS_symlink, CWD, 1, WRITES },   { SYS_link, CWD, 1, WRITES },
	{ SYS_chmod, CWD, 0, WRITES },
#endif
};

/* The calls whose failure with that errno is the jar's doing. */
static const struct {
	uint64_t number;
	int error;
	enum deviation deviation;
} refusals[] = {
	{ SYS_fchown, EINVAL, DEVIATION_FOREIGN_ID },    { SYS_fchownat, EINVAL, DEVIATION_FOREIGN_ID },
	{ SYS_setuid, EINVAL, DEVIATION_FOREIGN_ID },    { SYS_setgid, EINVAL, DEVIATION_FOREIGN_ID },
	{ SYS_setreuid, EINVAL, DEVIATION_FOREIGN_ID },  { SYS_setregid, EINVAL, DEVIATION_FOREIGN_ID },
	{ SYS_setresuid, EINVAL, DEVIATION_FOREIGN_ID }, { SYS_setresgid, EINVAL, DEVIATION_FOREIGN_ID },
	{ SYS_linkat, EXDEV, DEVIATION_HARD_LINK },      { SYS_renameat2, EXDEV, DEVIATION_RENAME },
	{ SYS_io_uring_setup, ENOSYS, DEVIATION_IO_URING },
#ifdef SYS_renameat
	{ SYS_renameat, EXDEV, DEVIATION_RENAME },
#endif
#ifdef SYS_open
	{ SYS_chown, EINVAL, DEVIATION_FOREIGN_ID },     { SYS_lchown, EINVAL, DEVIATION_FOREIGN_ID },
	{ SYS_link, EXDEV, DEVIATION_HARD_LINK },        { SYS_rename, EXDEV, DEVIATION_RENAME },
#endif
};
/* clang-format on */

bool trace_meet(struct trace *trace, enum deviation deviation)
{
	trace->clues.met |= 1U << deviation;
	return trace->undone & 1U << deviation;
}

static int compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

static void note(struct trace *trace, enum clue_kind kind, const char *text)
{
	struct strv *list = &trace->clues.of[kind];

	if (list->len == CLUES_MAX || tfind(text, &trace->seen[kind], compare))
		return;
	strv_add(list, text);
	xchecked(tsearch(list->items[list->len - 1], &trace->seen[kind], compare));
}

/*
 * Paths
 */

static void note_path(struct trace *trace, pid_t task, int dir, const char *path,
		      enum clue_kind kind)
{
	AUTO_FREE char *link = dir == AT_FDCWD ? xasprintf("/proc/%d/cwd", task)
					       : process_descriptor_path(task, dir);
	AUTO_FREE char *base = *path == '/' ? xstrdup("/") : fd_readlink(AT_FDCWD, link);
	AUTO_FREE char *full = base && *base == '/' ? path_join(base, path) : NULL;

	if (full && path_below(full, "/sys/class/net"))
		trace_meet(trace, DEVIATION_INTERFACES);
	else if (full && !path_below(full, "/proc") && !path_below(full, "/sys"))
		note(trace, kind, full);
}

static void on_path_call(struct trace *trace, struct traced_call *call, const struct path_call *row)
{
	int error = (int)-call->result;

	if (error != ENOENT && error != EACCES && error != EROFS)
		return;

	AUTO_FREE char *path = process_peek_text(call->task, call->arguments[row->path]);
	bool writes = row->access == WRITES ||
		      (row->access == OPENS &&
		       (call->arguments[row->path + 1] & (O_WRONLY | O_RDWR | O_CREAT)));

	if (path)
		note_path(trace, call->task,
			  row->dir == CWD ? AT_FDCWD : (int)call->arguments[row->dir], path,
			  writes || error == EROFS ? CLUE_WRITE : CLUE_READ);
	if (error == EROFS && trace->host.uid && trace_meet(trace, DEVIATION_READ_ONLY))
		call->result = -EACCES;
}

/*
 * Sockets
 */

union any_address {
	struct sockaddr_un local;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
	char end[sizeof(struct sockaddr_un) + 1];
};

/* Returns its family, or AF_UNSPEC. */
static int read_address(const struct traced_call *call, union any_address *address)
{
	uint32_t len = call->arguments[2];

	memset(address, 0, sizeof(*address));
	return len < sizeof(address->end) &&
			       process_peek(call->task, call->arguments[1], address, len) == 0
		       ? address->local.sun_family
		       : AF_UNSPEC;
}

/* Fills @server, and returns true, if @address is on this machine. */
static bool is_local(const union any_address *address, struct flow *server)
{
	const struct in6_addr *v6 = &address->v6.sin6_addr;
	bool is_v6 = address->v6.sin6_family == AF_INET6;
	const uint8_t *v4 = is_v6 ? v6->s6_addr + 12 : (const uint8_t *)&address->v4.sin_addr;

	*server = (struct flow){ .source_port = ntohs(address->v4.sin_port),
				 .family = AF_INET,
				 .protocol = IPPROTO_TCP };
	if (is_v6 && !IN6_IS_ADDR_V4MAPPED(v6)) {
		server->family = AF_INET6;
		memcpy(server->source, v6, sizeof(*v6));
		return IN6_IS_ADDR_LOOPBACK(v6) || IN6_IS_ADDR_UNSPECIFIED(v6);
	}
	memcpy(server->source, v4, sizeof(struct in_addr));
	return *v4 == IN_LOOPBACKNET || !*v4;
}

/* A socket that does not wait learns of the refusal later, by another call. */
static void on_connect(struct trace *trace, const struct traced_call *call)
{
	union any_address address;
	int family = call->result < 0 ? read_address(call, &address) : AF_UNSPEC;
	struct flow server;

	if (family == AF_UNIX && *address.local.sun_path && call->result != -EAGAIN)
		note_path(trace, call->task, AT_FDCWD, address.local.sun_path, CLUE_READ);
	if ((family != AF_INET && family != AF_INET6) || !is_local(&address, &server))
		return;

	AUTO_FREE char *port = xasprintf("%u", server.source_port);

	if (call->result == -ECONNREFUSED ||
	    (call->result == -EINPROGRESS &&
	     !socket_table_find(&trace->sockets, &server, &(struct socket_info){ 0 })))
		note(trace, CLUE_PORT, port);
}

static void on_bind(struct trace *trace, struct traced_call *call)
{
	union any_address address;
	int family = call->result == 0 ? read_address(call, &address) : AF_UNSPEC;

	if ((family == AF_INET || family == AF_INET6) && address.v4.sin_port &&
	    ntohs(address.v4.sin_port) < trace->host.first_port &&
	    trace_meet(trace, DEVIATION_LOW_PORT))
		call->result = -EACCES;
}

/* A look-up of a name asks for addresses too, but not for links. */
static void on_sendto(struct trace *trace, const struct traced_call *call)
{
	struct nlmsghdr header;
	sa_family_t family;

	if (call->arguments[4] &&
	    process_peek(call->task, call->arguments[4], &family, sizeof(family)) == 0 &&
	    family == AF_NETLINK &&
	    process_peek(call->task, call->arguments[1], &header, sizeof(header)) == 0 &&
	    header.nlmsg_type == RTM_GETLINK)
		trace_meet(trace, DEVIATION_INTERFACES);
}

/*
 * Names and ids
 */

static void on_uname(struct trace *trace, const struct traced_call *call)
{
	struct utsname names;

	if (process_peek(call->task, call->arguments[0], &names, sizeof(names)) < 0 ||
	    streq(names.nodename, trace->host.name) || !trace_meet(trace, DEVIATION_HOST_NAME))
		return;
	strncpy(names.nodename, trace->host.name, sizeof(names.nodename) - 1);
	process_poke(call->task, call->arguments[0], &names, sizeof(names));
}

static void on_get_id(struct trace *trace, struct traced_call *call, uint32_t outside)
{
	if (call->result != outside && trace_meet(trace, DEVIATION_USER))
		call->result = outside;
}

/* @address is that of a file's owner, which its group follows. Most foreign files are root's. */
static void on_stat(struct trace *trace, const struct traced_call *call, uint64_t address)
{
	uint32_t ids[2];

	if (call->result < 0 || process_peek(call->task, address, ids, sizeof(ids)) < 0)
		return;
	if (ids[0] == getuid() && (trace->undone & 1U << DEVIATION_USER))
		process_poke(call->task, address, (uint32_t[]){ trace->host.uid, trace->host.gid },
			     sizeof(ids));
	else if (ids[0] != getuid() && ids[0] == NOBODY && trace_meet(trace, DEVIATION_OWNERS))
		process_poke(call->task, address, (uint32_t[]){ 0, 0 }, sizeof(ids));
}

static void on_failure(struct trace *trace, struct traced_call *call)
{
	if (call->result == -EPERM && trace->host.uid == 0)
		trace_meet(trace, DEVIATION_CAPABILITIES);
	for (size_t i = 0; i < ARRAY_SIZE(path_calls); i++)
		if (path_calls[i].number == call->number)
			on_path_call(trace, call, &path_calls[i]);
	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++)
		if (refusals[i].number == call->number && call->result == -refusals[i].error &&
		    trace_meet(trace, refusals[i].deviation))
			call->result = trace->host.uid ? -EPERM : 0;
}

void trace_call(struct trace *trace, struct traced_call *call)
{
	if (call->result < 0)
		on_failure(trace, call);
	switch (call->number) {
	case SYS_connect:
		return on_connect(trace, call);
	case SYS_bind:
		return on_bind(trace, call);
	case SYS_sendto:
		return on_sendto(trace, call);
	case SYS_ioctl:
		if (call->arguments[1] >= SIOCGIFNAME && call->arguments[1] <= SIOCGIFINDEX &&
		    (call->result == -ENODEV || call->arguments[1] == SIOCGIFCONF))
			trace_meet(trace, DEVIATION_INTERFACES);
		return;
	case SYS_uname:
		return on_uname(trace, call);
	case SYS_getuid:
	case SYS_geteuid:
		return on_get_id(trace, call, trace->host.uid);
	case SYS_getgid:
	case SYS_getegid:
		return on_get_id(trace, call, trace->host.gid);
#ifdef SYS_open
	case SYS_stat:
	case SYS_lstat:
#endif
	case SYS_fstat:
		return on_stat(trace, call, call->arguments[1] + offsetof(struct stat, st_uid));
	case SYS_newfstatat:
		return on_stat(trace, call, call->arguments[2] + offsetof(struct stat, st_uid));
	case SYS_statx:
		return on_stat(trace, call, call->arguments[4] + STATX_IDS_AT);
	}
}

void trace_exec(struct trace *trace, pid_t task)
{
	AUTO_FREE char *program = xasprintf("/proc/%d/exe", task);
	struct stat st;

	if (stat(program, &st) == 0 && (st.st_mode & (S_ISUID | S_ISGID)))
		trace_meet(trace, DEVIATION_SET_ID);
}
