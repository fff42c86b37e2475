/* Descriptors. What fails here returns -1 or NULL and sets errno. */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/buf.h"

#define AUTO_CLOSE AUTO(fd_close)
#define AUTO_CLOSEDIR AUTO(fd_closedir)

/* Closes *@fd unless it is negative, and sets it to -1. Both leave errno as it is. */
void fd_close(int *fd);
void fd_closedir(DIR **dir);

/* Moves a descriptor out of a variable that has a cleanup attribute. */
static inline int fd_take(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

/* Writes everything, and waits for room even if @fd is non-blocking. */
int fd_write_all(int fd, const void *data, size_t len);

/* Appends to @out up to the end of the file. Fails with EFBIG past @limit bytes. */
int fd_read_all(int fd, size_t limit, struct buf *out);

/* Opens @path below @dir, following no link on the way nor at its end. "" is @dir itself. */
int fd_open_below(int dir, const char *path, int flags);

/* Like `mkdir -p` below @dir, following no link. Returns the last folder, opened O_PATH. */
int fd_make_folders(int dir, const char *path, mode_t mode);

/* Opens a folder for listing, and gives its entries but for "." and "..". */
DIR *fd_opendir(int dir, const char *path);
struct dirent *fd_readdir(DIR *dir);

/* Whether @path, from @dir, still names the file that @fd holds. */
bool fd_is_at(int fd, int dir, const char *path);

/* The target of a link. The caller frees it. */
char *fd_readlink(int dir, const char *path);

/* Closes every descriptor from 3 up but the @count in @keep, where -1 is skipped. */
int fd_close_others(const int *keep, size_t count);
