/* One call that the filter has handed to init, and the task that waits in it. */
#pragma once

#include <sys/stat.h>

#include "jar/init/calls/call.h"
#include "outcome/attempt.h"

enum trap_name {
	TRAP_ASK = 1,
	TRAP_SOCKETCALL,
	TRAP_SOCKET,
	TRAP_SOCKETPAIR,
	TRAP_CONNECT,
	TRAP_SENDTO,
	TRAP_SENDMSG,
	TRAP_SENDMMSG,
	TRAP_RECVFROM,
	TRAP_RECVMSG,
	TRAP_SETSOCKOPT,
	TRAP_PRLIMIT,
	TRAP_GETDENTS,
	TRAP_OPENAT2,
	/* These change a file, though not through a descriptor that is open for writing. */
	TRAP_CHMOD,
	TRAP_FCHMOD,
	TRAP_FCHMODAT,
	TRAP_FCHMODAT2,
	TRAP_FCHOWNAT,
	TRAP_FUTIMESAT,
	TRAP_UTIMENSAT,
	TRAP_BY_PATH,
	TRAP_BY_LINK,
	TRAP_BY_FD,
};

/* A descriptor that the task gets with its answer. */
struct gift {
	int fd;	    /* or -1 */
	int number; /* which one it replaces; with -1, the call's result is a new number */
	bool close_on_exec;
};

struct trap {
	struct call call;
	enum trap_name name;
	uint64_t arguments[6];
	size_t word; /* the size of the task's pointers */
	struct gift gift;
};

/* Fills the rest from `call`. It unpacks i386's socketcall(). Else -1 and errno. */
int trap_read(struct trap *trap, enum trap_name name);

/* The process that the task belongs to, or 0. */
pid_t trap_process(const struct trap *trap);

/* The result for a call whose memory or files could not be read, by errno. */
int64_t trap_failure(void);

/* These are about the socket that is the call's first argument. What fails returns -1 and errno. */

struct socket_kind {
	enum protocol protocol;
	int family; /* AF_UNSPEC if it is no socket of IP */
};

int trap_socket_kind(const struct trap *trap, struct socket_kind *kind);
/* Its inode, or 0. */
ino_t trap_socket_inode(const struct trap *trap);
/* Takes @fd, which is to replace it and gets its flags. Returns whether calls on it wait. */
int trap_replace_socket(struct trap *trap, int fd);
/* Replaces it with one end of a Unix stream. Returns the other, which is non-blocking. */
int trap_pair_socket(struct trap *trap);

/* Opens O_PATH what @path means to the task. Sets *@real to its path on the host, to free. */
int trap_open(const struct trap *trap, int dir, const char *path, int flags, char **real);
