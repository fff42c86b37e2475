/* What to call a process. */
#pragma once

#include <sys/types.h>

#include "base/memory.h"

/*
 * The name of its program or script, in full and without any argument; NULL if it is gone. @proc
 * is a descriptor of /proc. The caller frees the result.
 */
char *program_name(int proc, pid_t pid);

/* The same from @start, the name that the kernel keeps, for a caller who has read that already. */
NEVER_NULL char *program_complete(int proc, pid_t pid, const char *start);
