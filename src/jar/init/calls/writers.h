/* Who has a file open. What they write after it was copied would be lost. */
#pragma once

#include "jar/init/calls/call.h"

/* Whether any process has the regular file open for writing. */
bool writers_any(int dir, const char *name);

/* Whether a process other than the caller has @file open. */
bool writers_besides(const struct call *call, const struct stat *file);

/* Turns each of the caller's descriptors of @file into one of its copy, @name in @dir. Else -1. */
int writers_follow(const struct call *call, const struct stat *file, int dir, const char *name);
