#include "base/erase.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/memory.h"
#include "base/process.h"

/* Deeper folders move up to the top, so that a tree of any depth takes few descriptors. */
#define DEPTH_MAX 8

struct eraser {
	int top;
	unsigned int lifted; /* how many have moved there */
};

static int lift(struct eraser *eraser, int dir, const char *name)
{
	for (;;) {
		AUTO_FREE char *place = xasprintf("%u", eraser->lifted++);

		if (faccessat(eraser->top, place, F_OK, AT_SYMLINK_NOFOLLOW) < 0)
			return renameat(dir, name, eraser->top, place);
	}
}

/* Takes @fd. NOLINTNEXTLINE(misc-no-recursion): DEPTH_MAX bounds it. */
static int empty(struct eraser *eraser, int fd, int depth)
{
	AUTO_CLOSEDIR DIR *listing = fd < 0 ? NULL : fdopendir(fd);

	for (const struct dirent *entry; listing && (entry = fd_readdir(listing));) {
		const char *name = entry->d_name;
		struct stat st;

		if (entry->d_type != DT_DIR && unlinkat(fd, name, 0) == 0)
			continue;
		if (fstatat(fd, name, &st, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISDIR(st.st_mode))
			return -1;
		if ((st.st_mode & S_IRWXU) != S_IRWXU && fchmodat(fd, name, S_IRWXU, 0) < 0)
			return -1;
		if (depth == DEPTH_MAX) {
			if (lift(eraser, fd, name) < 0)
				return -1;
		} else if (empty(eraser, fd_open_below(fd, name, O_RDONLY), depth + 1) < 0 ||
			   unlinkat(fd, name, AT_REMOVEDIR) < 0) {
			return -1;
		}
	}
	return listing && !errno ? 0 : -1;
}

static int empty_top(int top)
{
	struct eraser eraser = { top };
	unsigned int before;

	do {
		before = eraser.lifted;
		if (empty(&eraser, fd_open_below(top, "", O_RDONLY), 0) < 0)
			return -1;
	} while (eraser.lifted != before);
	return 0;
}

/*
 * Root may lack the capability for a sticky folder, and must not be led astray. It takes a child,
 * as a change of fsuid would clear this process's parent-death signal.
 */
static int empty_as(int top, uid_t owner)
{
	pid_t child = fork();

	if (child == 0) {
		setfsuid(owner);
		_exit(empty_top(top) < 0 ? errno : 0);
	}
	return process_result(child);
}

int erase_folder(int dir, const char *path, uid_t owner)
{
	AUTO_CLOSE int top = openat(dir, path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (top < 0)
		return errno == ENOENT ? 0 : -1;
	return (owner == geteuid() ? empty_top(top) : empty_as(top, owner))
		       ?: unlinkat(dir, path, AT_REMOVEDIR);
}
