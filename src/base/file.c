#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/libc.h"
#include "base/process.h"
#include "base/text.h"

char *file_read(int dir, const char *path, size_t limit)
{
	AUTO_CLOSE int fd = openat(dir, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	AUTO_BUF struct buf content = { 0 };
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0)
		return NULL;
	if (!S_ISREG(st.st_mode)) {
		errno = S_ISDIR(st.st_mode) ? EISDIR : EINVAL;
		return NULL;
	}
	return fd_read_all(fd, limit, &content) < 0 ? NULL : buf_take(&content);
}

char *file_read_text(int dir, const char *path, size_t limit)
{
	AUTO_FREE char *text = file_read(dir, path, limit);

	return text ? xstrdup(text_after(text, "\xef\xbb\xbf") ?: text) : NULL;
}

int file_write(int dir, const char *path, const char *text)
{
	AUTO_CLOSE int fd = openat(dir, path, O_WRONLY | O_CLOEXEC);

	return fd < 0 ? -1 : fd_write_all(fd, text, strlen(text));
}

int file_create(int dir, const char *path, const char *text, mode_t mode)
{
	AUTO_CLOSE int fd = openat(dir, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

	return fd < 0 ? -1 : fd_write_all(fd, text, strlen(text));
}

/* For file systems that cannot splice. */
static ssize_t copy_by_hand(int from, int to, off_t *offset, size_t len)
{
	char chunk[65536];
	ssize_t n = pread(from, chunk, MIN(len, sizeof(chunk)), *offset);

	if (n <= 0)
		return n;
	*offset += n;
	return fd_write_all(to, chunk, n) < 0 ? -1 : n;
}

static int copy_range(int from, int to, off_t offset, off_t end)
{
	while (offset < end) {
		ssize_t n = sendfile(to, from, &offset, end - offset);

		if (n < 0 && errno == EINVAL)
			n = copy_by_hand(from, to, &offset, end - offset);
		if (n <= 0)
			return (int)n;
	}
	return 0;
}

int file_copy_bytes(int from, int to, const struct stat *st)
{
	if (st->st_blocks * 512 >= st->st_size)
		return copy_range(from, to, 0, st->st_size);

	for (off_t end = 0; end < st->st_size;) {
		off_t start = lseek(from, end, SEEK_DATA);

		if (start < 0 && errno == ENXIO)
			break;
		end = start < 0 ? -1 : lseek(from, start, SEEK_HOLE);
		if (end < 0 || lseek(to, start, SEEK_SET) < 0 ||
		    copy_range(from, to, start, end) < 0)
			return -1;
	}
	return ftruncate(to, st->st_size);
}

/* A rename changes the ctime, and on an overlay it may change the inode. */
static bool looks_like(int dir, const char *name, const struct stat *old)
{
	struct stat st;

	return fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) == 0 && st.st_mode == old->st_mode &&
	       st.st_size == old->st_size && st.st_mtim.tv_sec == old->st_mtim.tv_sec &&
	       st.st_mtim.tv_nsec == old->st_mtim.tv_nsec;
}

int file_replace(int dir, const char *from, const char *name, const struct stat *old)
{
	struct stat own;

	if (old->st_mode ? !looks_like(dir, name, old)
			 : faccessat(dir, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0) {
		errno = EEXIST;
		return -1;
	}
	if (fstatat(dir, from, &own, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	/* NFS knows neither flag, and there the check above has to do. */
	if (renameat2(dir, from, dir, name, old->st_mode ? RENAME_EXCHANGE : RENAME_NOREPLACE) < 0)
		return errno == EINVAL ? renameat(dir, from, dir, name) : -1;
	if (!old->st_mode)
		return 0;
	/* Somebody may have saved the file since that check. The exchange has not destroyed it. */
	if (looks_like(dir, from, old))
		return unlinkat(dir, from, 0);
	renameat2(dir, from, dir, name, RENAME_EXCHANGE);
	errno = looks_like(dir, from, &own) ? EEXIST : ESTALE;
	return -1;
}

static char *temporary_name(void)
{
	return xasprintf(".belljar-%x-%" PRIx64, (unsigned int)gettid(), clock_now());
}

int draft_open(struct draft *draft, int dir, mode_t mode)
{
	/* A file without a name leaves nothing behind, even after SIGKILL. */
	*draft = (struct draft){
		.fd = openat(dir, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, mode),
		.dir = dir,
	};
	if (draft->fd >= 0)
		return 0;
	if (errno != EOPNOTSUPP)
		return -1;

	AUTO_FREE char *name = temporary_name();

	draft->fd = openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (draft->fd < 0)
		return -1;
	draft->temporary = TAKE(name);
	return 0;
}

int draft_open_link(struct draft *draft, int dir, const char *target)
{
	AUTO_FREE char *name = temporary_name();

	if (symlinkat(target, dir, name) < 0)
		return -1;
	*draft = (struct draft){ -1, dir, TAKE(name) };
	return 0;
}

struct swap {
	int dir;
	const char *source; /* of a file without a name, or NULL if it is @temporary already */
	const char *temporary, *name;
	const struct stat *old;
};

static int swap_in(const struct swap *swap)
{
	if (swap->source &&
	    linkat(AT_FDCWD, swap->source, swap->dir, swap->temporary, AT_SYMLINK_FOLLOW) < 0)
		return -1;
	if (!(swap->old ? file_replace(swap->dir, swap->temporary, swap->name, swap->old)
			: renameat(swap->dir, swap->temporary, swap->dir, swap->name)))
		return 0;

	int cause = errno;

	if (cause != ESTALE)
		unlinkat(swap->dir, swap->temporary, 0);
	errno = cause;
	return -1;
}

static int swap_in_apart(const void *swap)
{
	setpgid(0, 0);
	return swap_in(swap);
}

/*
 * A replacement takes several calls, and a SIGKILL between them would leave the temporary name. A
 * child makes them, out of reach of a kill of this process or of its group.
 */
static int swap_whole(const struct swap *swap)
{
	pid_t pid = process_call(swap_in_apart, swap);

	return pid < 0 ? swap_in(swap) : process_result(pid);
}

static int name_nameless(const struct draft *draft, const char *name, const struct stat *old)
{
	AUTO_FREE char *source = xasprintf("/proc/self/fd/%d", draft->fd);

	if (!old || !old->st_mode) {
		int result = linkat(AT_FDCWD, source, draft->dir, name, AT_SYMLINK_FOLLOW);

		if (result == 0 || errno != EEXIST || old)
			return result;
	}

	AUTO_FREE char *temporary = temporary_name();

	return swap_whole(&(struct swap){ draft->dir, source, temporary, name, old });
}

int draft_commit(struct draft *draft, const char *name, const struct stat *old)
{
	/*
	 * Against a crash, ext4 starts this by itself before a rename, but not before an
	 * exchange.
	 */
	if (old && old->st_mode && draft->fd >= 0)
		sync_file_range(draft->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	if (!draft->temporary)
		return name_nameless(draft, name, old);
	/* A network file system, which has no nameless files, reports a full disk only now. */
	if (draft->fd >= 0 && close(fd_take(&draft->fd)) < 0)
		return -1;

	AUTO_FREE char *temporary = TAKE(draft->temporary);

	return swap_in(&(struct swap){ draft->dir, NULL, temporary, name, old });
}

void draft_discard(struct draft *draft)
{
	int saved = errno;

	if (draft->temporary)
		unlinkat(draft->dir, draft->temporary, 0);
	free(TAKE(draft->temporary));
	fd_close(&draft->fd);
	errno = saved;
}

int file_put(int dir, const char *name, const char *text, mode_t mode)
{
	AUTO_FREE char *temporary = temporary_name();

	if (file_create(dir, temporary, text, mode) < 0)
		return -1;
	return swap_in(&(struct swap){ dir, NULL, temporary, name });
}

/* Not O_TMPFILE, which some file systems lack. */
int file_open_temporary(void)
{
	/* /var/tmp comes before /tmp, which often lies in memory. */
	const char *const folders[] = { getenv("TMPDIR"), "/var/tmp", "/tmp" };
	int fd = -1;

	for (size_t i = 0; fd < 0 && i < ARRAY_SIZE(folders); i++) {
		AUTO_FREE char *path = xasprintf("%s/belljar-XXXXXX", folders[i] ?: "");

		if (folders[i] && *folders[i] && (fd = mkostemp(path, O_CLOEXEC)) >= 0)
			unlink(path);
	}
	return fd;
}
