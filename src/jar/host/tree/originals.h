/* What each file was at the start, to tell the command's changes from everybody else's. */
#pragma once

#include <pthread.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "plan/plan.h"

struct tree;

/* How far the time on a file can lag behind the clock. */
#define CLOCK_TICK_MAX ((int64_t)(20 * MILLISECOND))

/* The part of a file's status that changes when the file does. */
struct stamp {
	ino_t inode;
	off_t size;
	mode_t mode;
	int64_t mtime;
	int64_t ctime; /* 0 for a file with several names, where a change to any moves it */
};

struct original {
	char *path; /* below the tree's top */
	struct stamp host;
	struct stamp copy; /* right after it was copied, if it was */
	uint64_t digest;   /* 0 if it is not known */
	bool recent; /* a write could follow within the same tick of the clock, and not show */
	bool late;   /* the host's had changed before it was noted, so the rest means nothing */
};

struct originals {
	struct original *items; /* sorted by path, once all are there */
	size_t len;
	bool whole; /* a path that may be carried out and is not listed did not exist */
	_Atomic int64_t digested; /* bytes */

	struct strv pending; /* the paths that are still to be noted */
	pthread_t thread;
	bool has_thread; /* so the command may be running */
	_Atomic bool stopped;
};

/* Whether both files can be read, and have the same first @size bytes. */
bool content_equal(int a, int b, off_t size);

/*
 * A checksum of a file or link and its mode, to tell an edit from a touch. It is no proof against
 * a forger. 0 if there is none: for another kind of file, an error, or too much data.
 */
uint64_t content_digest(int fd, const struct stat *st);

struct stamp stamp_of(const struct stat *st);
bool stamp_matches(const struct stamp *stamp, const struct stat *st);

/*
 * Describes the host's @path, which is @st. Unless @fd is -1 it takes the digest from there, as
 * long as the work stays within a limit for all of @originals. The caller adds the result to them.
 */
struct original originals_describe(struct originals *originals, const char *path, int fd,
				   const struct stat *st);

void originals_sort(struct originals *originals);
const struct original *originals_find(const struct originals *originals, const char *path);
void originals_clear(struct originals *originals);

/*
 * Where no copy has done so, notes the host's files that `keep` may overwrite: an overlay does not
 * tell what a file held when it was lifted, and the host may have saved another since. What takes
 * over a moment is left to a thread, beside the command. Stop that before the originals are used.
 */
void originals_start_noting(struct tree *tree);
void originals_stop_noting(struct tree *tree);

/* Whether the workspace below the root @host has anything that @glob matches. */
bool originals_host_has_match(const struct plan *plan, int host, char *glob);
