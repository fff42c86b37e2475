#include "jar/host/tree/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/libc.h"
#include "base/path.h"
#include "base/text.h"
#include "config/glob.h"

void tree_clear(struct tree *tree)
{
	originals_clear(&tree->originals);
	fd_close(&tree->slot);
	fd_close(&tree->top);
}

const char *tree_name(const struct tree *tree)
{
	return tree->mount->moves ? path_name(tree->mount->path) : JAR_TREE;
}

bool tree_is_on_disk(const struct tree *tree)
{
	struct statfs fs;

	/* What moves lies in the host's TMPDIR, of whatever kind that is. */
	return tree->mount->moves || (fstatfs(tree->slot, &fs) == 0 && fs.f_type != TMPFS_MAGIC);
}

bool tree_lacks_disk_space(const struct tree *tree, int code)
{
	return (code == ENOSPC || code == EDQUOT) && tree_is_on_disk(tree);
}

bool tree_is_covered(const struct tree *tree, const char *path)
{
	const struct mounts *mounts = &tree->plan->mounts;
	const struct mount *next = tree->mount + 1;

	/* They are sorted, so any that lies below this one comes next. */
	if (next == mounts->items + mounts->len || !path_below(next->path, tree->mount->path))
		return false;

	AUTO_FREE char *full = path_join(tree->mount->path, path);

	return *path && mounts_covers(mounts, full);
}

const struct override *tree_override(const struct tree *tree, const char *path)
{
	FOR_EACH(override, &tree->plan->overrides) {
		const char *place = path_below(override->path, tree->mount->path);

		if (place && *place && path_below(path, place))
			return override;
	}
	return NULL;
}

bool tree_carries(const struct tree *tree, const char *path)
{
	if (tree->mount->kind == MOUNT_WRITE)
		return true;
	return *path && tree_is_workspace(tree) && globs_match(&tree->plan->keep, path);
}

static int flags_for(const struct stat *st)
{
	return S_ISREG(st->st_mode) || S_ISDIR(st->st_mode) ? O_RDONLY | O_NONBLOCK : O_PATH;
}

int tree_open(const struct tree *tree, const char *path, const struct stat *st)
{
	mode_t needed = S_ISDIR(st->st_mode) ? S_IRUSR | S_IXUSR : S_IRUSR;
	AUTO_FREE char *full = path_join(tree_name(tree), path);

	if ((st->st_mode & needed) != needed) {
		AUTO_FREE char *folder = path_parent(full);
		AUTO_CLOSE int dir = fd_open_below(tree->slot, folder, O_PATH);

		/* Root without CAP_FOWNER may not, and has no need to. */
		if (dir < 0 ||
		    (fchmodat(dir, path_name(full), (st->st_mode & ACCESSPERMS) | needed, 0) < 0 &&
		     errno != EPERM))
			return -1;
	}
	return fd_open_below(tree->slot, full, flags_for(st));
}

int tree_open_on_host(const struct tree *tree, const char *path, const struct stat *st)
{
	AUTO_FREE char *full = path_join(tree->mount->path, path);

	return fd_open_below(tree->host, full, flags_for(st));
}

int tree_stat_on_host(const struct tree *tree, const char *path, struct stat *st)
{
	*st = (struct stat){ 0 };

	AUTO_CLOSE int fd = tree_open_on_host(tree, path, st);

	if (fd < 0)
		return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : -1;
	return fstat(fd, st);
}

bool tree_host_is_newer(const struct tree *tree, const char *path, const struct stat *st)
{
	const struct original *was = originals_find(&tree->originals, path);

	if (!was)
		return st->st_mode && ((tree->originals.whole && tree_carries(tree, path)) ||
				       stamp_of(st).ctime > tree->made);
	if (S_ISDIR(was->host.mode) && S_ISDIR(st->st_mode))
		return false;
	if (was->late || was->host.mode != st->st_mode || was->host.size != st->st_size)
		return true;

	bool looks_the_same = stamp_matches(&was->host, st);

	if (!was->digest || (looks_the_same && !was->recent))
		return !looks_the_same;

	AUTO_CLOSE int fd = tree_open_on_host(tree, path, st);

	return fd < 0 || content_digest(fd, st) != was->digest;
}

bool tree_equals_host(const struct tree *tree, const char *path, const struct stat *st,
		      const struct stat *on_host)
{
	if ((st->st_mode ^ on_host->st_mode) & S_IFMT || st->st_size != on_host->st_size)
		return false;

	AUTO_CLOSE int ours = tree_open(tree, path, st);
	AUTO_CLOSE int theirs = tree_open_on_host(tree, path, on_host);

	if (!S_ISLNK(st->st_mode))
		return content_equal(ours, theirs, st->st_size);

	AUTO_FREE char *our_target = fd_readlink(ours, "");
	AUTO_FREE char *their_target = fd_readlink(theirs, "");

	return our_target && their_target && streq(our_target, their_target);
}
