/* A rename made of other calls: a twin under the new name, and only then the end of the old. */
#pragma once

#include "jar/init/calls/call.h"

struct place {
	int dir;
	const char *name;
};

/*
 * Like renameat2(), with no flag but RENAME_NOREPLACE. Files are linked where they can be, and else
 * copied. Fails with EXDEV, and nothing changed, for what has no true twin: a mount, or the copy of
 * a socket, of a set-id file or, unless @despite_writers, of a file that is open for writing.
 */
int move_entry(struct place from, struct place to, unsigned int flags, bool despite_writers);

/* Replaces a folder with its twin, which an overlay can rename. */
void move_in_place(struct place place);

/* writers.c: what a process writes to an open file after it was copied would be lost. */

/* Whether any process has the regular file open for writing. */
bool writers_any(int dir, const char *name);

/* Whether a process other than the caller has @file open. */
bool writers_besides(const struct call *call, const struct stat *file);

/* Turns each of the caller's descriptors of @file into one of its copy, @name in @dir. Else -1. */
int writers_follow(const struct call *call, const struct stat *file, int dir, const char *name);
