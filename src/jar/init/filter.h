/* The seccomp filters: for what namespaces leave open, and for the calls that init answers. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"
#include "jar/init/filter-rule.h"

/* The sets of rules. */
enum {
	FILTER_BASE = 1 << 0,	    /* terminal injection and vsock */
	FILTER_SOCKETCALL = 1 << 1, /* i386's other way to make a socket */
	FILTER_IO_URING = 1 << 2,   /* it makes sockets and files without a system call to see */
	FILTER_SET_ID = 1 << 3,	    /* set-uid and set-gid files, and file capabilities */
	FILTER_KEYS = 1 << 4,	    /* all use of keyrings */
	FILTER_GROUPS = 1 << 5,	    /* the caller's other groups, which have no id in the jar */
	FILTER_LISTEN = 1 << 6,	    /* the calls below go to a listener, and are not refused */
	FILTER_NEW_SET_ID = 1 << 7, /* files that are set-id from the start */
	FILTER_SEAL = 1 << 8, /* the filter seal's own table, whose calls go to a listener too */
	FILTER_BLIND_TRUNCATION = 1 << 9, /* of a file that is not opened for writing */
};

enum call_name {
	CALL_NONE,
	CALL_RENAME,
	CALL_RENAMEAT,
	CALL_RENAMEAT2,
	CALL_TCSETPGRP,
	CALL_SOCKETCALL,
	CALL_CHMOD,
	CALL_FCHMOD,
	CALL_FCHMODAT,
	CALL_FCHMODAT2,
	CALL_SETXATTR,
	CALL_LSETXATTR,
	CALL_FSETXATTR,
	CALL_MOUNT,
};

struct filter {
	struct sock_filter *items;
	size_t len;
	unsigned int sets;
};

#define AUTO_FILTER AUTO(filter_clear)

static inline bool filter_listens(unsigned int sets)
{
	return sets & (FILTER_LISTEN | FILTER_SEAL);
}

/* The rules of @more, which may be NULL, follow the common ones. */
struct filter filter_make(unsigned int sets, const struct rules *more);
void filter_clear(struct filter *filter);

/*
 * Needs no_new_privs or CAP_SYS_ADMIN, and allocates nothing. Returns the listener's descriptor, or
 * 0 without one; or -1 and errno.
 */
int filter_load(const struct filter *filter);

/* Makes and loads one. */
int filter_install(unsigned int sets);

/* What a listener was handed. */
enum call_name filter_name_call(unsigned int arch, int number);
