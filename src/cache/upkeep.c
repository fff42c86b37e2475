#include "cache/upkeep.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"

#define DEPTH_MAX 256

struct visitor {
	/* A folder comes after what it holds, with the status that it had before. */
	int (*visit)(void *data, int dir, const char *name, const struct stat *st);
	void *data;
	const char *sign; /* a folder that holds this name is not entered; or NULL */
};

/*
 * It goes on after a failure. What another run deletes meanwhile is none.
 * NOLINTNEXTLINE(misc-no-recursion): DEPTH_MAX bounds it. */
static int walk(int parent, const char *name, int depth, const struct visitor *visitor)
{
	errno = ENAMETOOLONG;

	AUTO_CLOSE int fd = depth < DEPTH_MAX ? fd_open_below(parent, name, O_PATH) : -1;
	AUTO_CLOSEDIR DIR *listing = fd < 0 ? NULL : fd_opendir(fd, ".");
	int failure = 0;

	if (!listing)
		return -1;
	if (visitor->sign && faccessat(fd, visitor->sign, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
		return 0;
	fd_close(&fd);
	for (const struct dirent *entry; (entry = fd_readdir(listing));) {
		int dir = dirfd(listing);
		struct stat st;

		if (fstatat(dir, entry->d_name, &st, AT_SYMLINK_NOFOLLOW) < 0 ||
		    (S_ISDIR(st.st_mode) && walk(dir, entry->d_name, depth + 1, visitor) < 0) ||
		    visitor->visit(visitor->data, dir, entry->d_name, &st) < 0)
			failure = errno == ENOENT ? failure : errno;
	}
	errno = errno ?: failure;
	return errno ? -1 : 0;
}

/* cargo gives most of its products two names. */
static int add_size(void *total, int dir, const char *name, const struct stat *st)
{
	(void)dir;
	(void)name;
	*(uint64_t *)total +=
		st->st_blocks * 512 / (S_ISDIR(st->st_mode) ? 1 : MAX(st->st_nlink, 1));
	return 0;
}

uint64_t upkeep_measure(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	uint64_t total = 0;

	walk(fd, "", 0, &(struct visitor){ add_size, &total });
	return total;
}

static int drop_if_new(void *start, int dir, const char *name, const struct stat *st)
{
	if (clock_count(&st->st_ctim) < *(const uint64_t *)start)
		return 0;
	if (!S_ISDIR(st->st_mode))
		return unlinkat(dir, name, 0);
	return unlinkat(dir, name, AT_REMOVEDIR) < 0 && errno != ENOTEMPTY ? -1 : 0;
}

int upkeep_drop_since(int tree, uint64_t start)
{
	return walk(tree, "", 0, &(struct visitor){ drop_if_new, &start });
}

struct backdating {
	uint64_t start, to;
};

/* The files keep their order: four hours shrink to a millisecond. */
static int backdate(void *data, int dir, const char *name, const struct stat *st)
{
	const struct backdating *span = data;
	uint64_t time = clock_count(&st->st_mtim);

	if (S_ISDIR(st->st_mode) || time < span->start)
		return 0;
	time = span->to + MIN((time - span->start) >> 24, MILLISECOND);

	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT },
					  { (time_t)(time / SECOND), (long)(time % SECOND) } };

	return utimensat(dir, name, times, AT_SYMLINK_NOFOLLOW);
}

/* Go's cache is large, goes by content, and takes a file's time for that of its last use. */
int upkeep_backdate(int tree, uint64_t start, uint64_t to)
{
	struct backdating span = { start, to };

	return walk(tree, "", 0, &(struct visitor){ backdate, &span, "trim.txt" });
}

static int give(void *data, int dir, const char *name, const struct stat *st)
{
	const struct stat *owner = data;

	(void)st;
	return fchownat(dir, name, owner->st_uid, owner->st_gid,
			AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH);
}

int upkeep_give(int tree, uid_t uid, gid_t gid)
{
	struct stat owner = { .st_uid = uid, .st_gid = gid };

	return walk(tree, "", 0, &(struct visitor){ give, &owner }) ?: give(&owner, tree, "", NULL);
}
