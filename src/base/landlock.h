/* Landlock. What fails returns -1 and sets errno. */
#pragma once

#include <stdint.h>

/* The kernel's values: distributions' headers lag far behind their kernels. */
enum {
	ACCESS_EXECUTE = 1 << 0,
	ACCESS_WRITE_FILE = 1 << 1,
	ACCESS_READ_FILE = 1 << 2,
	ACCESS_LIST = 1 << 3,
	ACCESS_ENTRIES = 0x3ff << 4, /* to make, remove and move them */
	ACCESS_TRUNCATE = 1 << 14,
	ACCESS_SOCKET = 1 << 16, /* to connect to one that was made outside */

	ACCESS_READ = ACCESS_EXECUTE | ACCESS_READ_FILE | ACCESS_LIST,
	ACCESS_REWRITE = ACCESS_WRITE_FILE | ACCESS_TRUNCATE,
	ACCESS_ALL = ACCESS_READ | ACCESS_REWRITE | ACCESS_ENTRIES | ACCESS_SOCKET,
};

/* What a process may reach only among its own descendants. */
enum {
	SCOPE_ABSTRACT_SOCKETS = 1 << 0,
	SCOPE_SIGNALS = 1 << 1,
};

/* The first versions that let a file move to another folder, guard truncation, and have scopes. */
#define LANDLOCK_MOVES 2
#define LANDLOCK_TRUNCATES 3
#define LANDLOCK_SCOPES 6

struct ruleset {
	int fd;
	uint64_t access; /* what it refuses unless a rule grants it */
};

/* The version of the kernel's interface. */
int landlock_version(void);

/* Restricts as much of @access as the kernel knows. It allocates nothing. */
int ruleset_open(struct ruleset *ruleset, uint64_t access, uint64_t scopes);
/* Grants what applies of @access on the file of @fd, and on all that lies below it. */
int ruleset_grant(const struct ruleset *ruleset, int fd, uint64_t access);
/* Puts the calling thread, which has no_new_privs, under the ruleset of that descriptor. */
int ruleset_enforce(int fd);
