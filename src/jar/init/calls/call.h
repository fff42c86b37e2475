/* One system call that waits for init's answer, and the task that made it. */
#pragma once

#include <linux/seccomp.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/memory.h"

/* A handler returns the call's result, a negative errno, or one of these. */
#define CALL_GOES_ON INT64_MIN	      /* the kernel carries it out */
#define CALL_ANSWERED (INT64_MIN + 1) /* another process answers */

struct call {
	int listener;
	struct seccomp_notif notice;
};

void call_answer(int listener, uint64_t id, int64_t result);

/* Whether it still waits, so that what was read under its pid was its own. Ask before acting. */
bool call_waits(const struct call *call);

uint64_t call_argument(const struct call *call, int index);

/* The rest return -1 or NULL on failure, as for a task that is not dumpable, and set errno. */

int call_read(const struct call *call, uint64_t address, void *data, size_t len);
int call_write(const struct call *call, uint64_t address, const void *data, size_t len);

/* A string of less than PATH_MAX bytes. The caller frees it. */
char *call_read_text(const struct call *call, uint64_t address);

/* Opens @name in the task's folder of /proc. */
int call_open_proc(const struct call *call, const char *name, int flags);

/*
 * Opens O_PATH what @path means to the task, from its descriptor @dir or AT_FDCWD; "" is that
 * itself. It never leaves the task's root, which may be a nested jar's.
 */
int call_open(const struct call *call, int dir, const char *path, int flags);

/* Gives the task a copy of @fd as @number, or if that is -1 as any. Returns the number. */
int call_give_fd(const struct call *call, int fd, int number, bool close_on_exec);

/* Whether @fd lies on a tmpfs that a process of the jar has mounted. */
bool call_is_inner_tmpfs(int fd);
