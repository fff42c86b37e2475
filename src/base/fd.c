#include "base/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/libc.h"
#include "base/text.h"

void fd_close(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(fd_take(fd));
	errno = saved;
}

void fd_closedir(DIR **dir)
{
	int saved = errno;

	if (*dir)
		closedir(TAKE(*dir));
	errno = saved;
}

int fd_write_all(int fd, const void *data, size_t len)
{
	for (size_t done = 0; done < len;) {
		ssize_t n = write(fd, (const char *)data + done, len - done);

		if (n >= 0)
			done += n;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return -1;
	}
	return 0;
}

int fd_read_all(int fd, size_t limit, struct buf *out)
{
	char chunk[4096];

	for (size_t total = 0;;) {
		ssize_t n = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof(chunk)));

		if (n <= 0)
			return (int)n;
		total += n;
		if (total > limit) {
			errno = EFBIG;
			return -1;
		}
		buf_add(out, chunk, n);
		explicit_bzero(chunk, n); /* see wipe_and_free() */
	}
}

/* Opens the folder @path one name at a time. With a @mode, makes what is missing. */
static int walk(int start, const char *path, mode_t mode)
{
	const int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
	AUTO_FREE char *names = xstrdup(path);
	AUTO_CLOSE int dir = -1;
	char *rest = names;

	for (const char *name; (name = strsep(&rest, "/"));) {
		if (!*name)
			continue;
		if (streq(name, "..")) {
			errno = EXDEV;
			return -1;
		}

		AUTO_CLOSE int above = dir;
		int parent = above < 0 ? start : above;

		dir = openat(parent, name, flags);
		if (dir < 0 && errno == ENOENT && mode &&
		    (mkdirat(parent, name, mode) == 0 || errno == EEXIST))
			dir = openat(parent, name, flags);
		if (dir < 0)
			return -1;
	}
	return dir < 0 ? openat(start, ".", flags) : fd_take(&dir);
}

int fd_open_below(int dir, const char *path, int flags)
{
	struct open_how how = {
		.flags = flags | O_NOFOLLOW | O_CLOEXEC,
		.resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS,
	};

	path += strspn(path, "/");
	if (!*path)
		path = ".";

	int fd = (int)syscall(SYS_openat2, dir, path, &how, sizeof(how));

	/* A filter cannot see the arguments of openat2(), so some refuse it: ours can too. */
	if (fd >= 0 || (errno != ENOSYS && errno != ENAMETOOLONG))
		return fd;

	const char *slash = strrchr(path, '/');
	const char *name = slash ? slash + 1 : path;
	AUTO_FREE char *folder =
		xstrndup(path, streq(name, "..") ? strlen(path) : (size_t)(name - path));
	AUTO_CLOSE int parent = walk(dir, folder, 0);

	return parent < 0 ? -1 : openat(parent, *name ? name : ".", (int)how.flags);
}

int fd_make_folders(int dir, const char *path, mode_t mode)
{
	return walk(dir, path, mode);
}

DIR *fd_opendir(int dir, const char *path)
{
	AUTO_CLOSE int fd = openat(dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);

	if (listing)
		fd_take(&fd);
	return listing;
}

struct dirent *fd_readdir(DIR *dir)
{
	struct dirent *entry;

	do {
		errno = 0;
		entry = readdir(dir);
	} while (entry && (streq(entry->d_name, ".") || streq(entry->d_name, "..")));
	return entry;
}

bool fd_is_at(int fd, int dir, const char *path)
{
	struct stat held, named;

	return fstat(fd, &held) == 0 && fstatat(dir, path, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
	       held.st_ino == named.st_ino;
}

char *fd_readlink(int dir, const char *path)
{
	char target[PATH_MAX]; /* the kernel's own limit for a link */
	ssize_t len = readlinkat(dir, path, target, sizeof(target));

	return len < 0 ? NULL : xstrndup(target, len);
}

int fd_close_others(const int *keep, size_t count)
{
	for (unsigned int first = 3;;) {
		unsigned int next = UINT_MAX;

		for (size_t i = 0; i < count; i++)
			if (keep[i] >= (int)first && (unsigned int)keep[i] < next)
				next = keep[i];
		if (next > first && syscall(SYS_close_range, first, next - 1, 0) < 0)
			return -1;
		if (next == UINT_MAX)
			return 0;
		first = next + 1;
	}
}
