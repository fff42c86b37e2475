#include "jar/filter/mend.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/libc.h"
#include "base/path.h"
#include "base/text.h"
#include "jar/host/tree/diff.h"
#include "plan/filter/moved.h"

#define TEXT_MAX (64 << 20)
#define SAMPLE_SIZE 4096

typedef char *translation(const struct plan *plan, const char *text);

/* What tools write the project's path into. The programs of a virtualenv come on top. */
static const char *const globs[] = {
	"*/site-packages/*.pth",
	"*/site-packages/*.egg-link",
	"*/site-packages/__editable__*.py",
	"*.dist-info/direct_url.json",
	"*/pyvenv.cfg",
	"*/node_modules/.bin/*",
	"*/CTestTestfile.cmake",
	"*/CMakeCache.txt",
	"*/.git",
};

static bool is_in_virtualenv(const struct tree *tree, const char *path)
{
	AUTO_FREE char *bin = path_parent(path);
	AUTO_FREE char *top = path_parent(bin);
	AUTO_FREE char *config = path_join(top, "pyvenv.cfg");
	AUTO_FREE char *conda = path_join(top, "conda-meta");

	return streq(path_name(bin), "bin") && (originals_find(&tree->originals, config + 1) ||
						originals_find(&tree->originals, conda + 1));
}

static bool may_name_the_project(const struct tree *tree, const struct original *original)
{
	if (!S_ISREG(original->host.mode))
		return S_ISLNK(original->host.mode);

	AUTO_FREE char *path = xasprintf("/%s", original->path);
	AUTO_FREE char *full = path_join(tree->mount->path, original->path);

	for (size_t i = 0; i < ARRAY_SIZE(globs); i++)
		if (fnmatch(globs[i], full, 0) == 0)
			return true;
	return strstr(path, "/bin/") && is_in_virtualenv(tree, path);
}

static char *read_text(int dir, const char *name, const struct stat *st)
{
	AUTO_CLOSE int fd = fd_open_below(dir, name, O_RDONLY | O_NONBLOCK);
	AUTO_BUF struct buf text = { 0 };
	char sample[SAMPLE_SIZE];
	ssize_t len = pread(fd, sample, sizeof(sample), 0);

	if (len <= 0 || st->st_size > TEXT_MAX || memchr(sample, '\0', len) ||
	    fd_read_all(fd, TEXT_MAX, &text) < 0 || strlen(buf_text(&text)) != text.len)
		return NULL;
	return buf_take(&text);
}

/* In place, so that its other names and its owner stay. */
static int write_text(int dir, const char *name, const struct stat *st, const char *text)
{
	bool closed = !(st->st_mode & S_IWUSR) && geteuid() != 0;

	if (closed && fchmodat(dir, name, S_IRWXU, 0) < 0)
		return -1;

	AUTO_CLOSE int fd = fd_open_below(dir, name, O_WRONLY | O_NONBLOCK);

	if (fd < 0 || fd_write_all(fd, text, strlen(text)) < 0 ||
	    ftruncate(fd, (off_t)strlen(text)) < 0)
		return -1;
	return closed ? fchmod(fd, st->st_mode & ALLPERMS) : 0;
}

/* One in a folder that is not writable stays as it is. */
static int write_link(int dir, const char *name, const struct stat *st, const char *target)
{
	if (unlinkat(dir, name, 0) < 0)
		return errno == EACCES || errno == EPERM ? 0 : -1;
	return symlinkat(target, dir, name)
		       ?: fchownat(dir, name, st->st_uid, st->st_gid, AT_SYMLINK_NOFOLLOW);
}

static int rewrite(const struct tree *tree, const char *path, translation *for_link,
		   translation *for_text)
{
	AUTO_FREE char *full = xasprintf("/%s%s%s", tree_name(tree), *path ? "/" : "", path);
	AUTO_FREE char *parent = path_parent(full);
	AUTO_CLOSE int dir = fd_open_below(tree->slot, parent, O_PATH);
	const char *name = path_name(full);
	struct stat st;

	if (dir < 0 || fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) < 0 ||
	    !(S_ISLNK(st.st_mode) || S_ISREG(st.st_mode)))
		return 0;

	bool link = S_ISLNK(st.st_mode);
	AUTO_FREE char *old = link ? fd_readlink(dir, name) : read_text(dir, name, &st);
	AUTO_FREE char *new = old ? (link ? for_link : for_text)(tree->plan, old) : NULL;

	if (!new || streq(old, new))
		return 0;
	if ((link ? write_link : write_text)(dir, name, &st, new) < 0)
		return -1;
	/* A build tool would take it for new. Root may lack the capability for this. */
	utimensat(dir, name, (struct timespec[]){ st.st_atim, st.st_mtim }, AT_SYMLINK_NOFOLLOW);
	return 0;
}

static int rewrite_originals(const struct tree *tree, translation *for_link, translation *for_text)
{
	FOR_EACH(original, &tree->originals)
		if (may_name_the_project(tree, original) &&
		    rewrite(tree, original->path, for_link, for_text) < 0)
			return -1;
	return 0;
}

int mend_copy(struct tree *tree)
{
	if (S_ISDIR(tree->mount->mode) && tree_is_compared(tree) &&
	    (tree->top = fd_open_below(tree->slot, tree_name(tree), O_PATH)) < 0)
		return -1;
	return rewrite_originals(tree, moved_path, moved_text);
}

/* A mount goes along with the folder above it, and so a top that was renamed is still the tree. */
static int fetch_top(const struct tree *tree)
{
	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", tree->top);
	struct stat held, named;

	if (fstat(tree->top, &held) < 0)
		return -1;
	if (fstatat(tree->slot, tree_name(tree), &named, AT_SYMLINK_NOFOLLOW) == 0 &&
	    named.st_ino == held.st_ino)
		return 0;

	AUTO_FREE char *now = fd_readlink(AT_FDCWD, link);

	if (!now)
		return -1;
	/* It has been deleted. Not every file system shows that in the count of links. */
	if (lstat(now, &named) < 0 || named.st_ino != held.st_ino)
		return 0;
	/* This replaces nothing but an empty folder. */
	return renameat(AT_FDCWD, now, tree->slot, tree_name(tree));
}

/* The command may have closed the folders on the way. NOLINTNEXTLINE(misc-no-recursion) */
static int reach_folder(int folder, const char *path)
{
	if (streq(path, "/"))
		return fd_open_below(folder, "", O_PATH);

	AUTO_FREE char *parent = path_parent(path);
	AUTO_CLOSE int above = reach_folder(folder, parent);
	AUTO_CLOSE int dir = above < 0 ? -1 : fd_make_folders(above, path_name(path), ACCESSPERMS);
	struct stat st;

	if (dir < 0 || fstat(dir, &st) < 0)
		return -1;
	/* Root without CAP_FOWNER may not, and has no need to. */
	if (!(st.st_mode & S_IXUSR) &&
	    fchmodat(above, path_name(path), (st.st_mode & ALLPERMS) | S_IRWXU, 0) < 0 &&
	    errno != EPERM)
		return -1;
	return fd_take(&dir);
}

int mend_top(struct tree *tree, int folder)
{
	AUTO_FREE char *parent = path_parent(tree->mount->path);
	mode_t mask = umask(0);
	AUTO_CLOSE int slot = reach_folder(folder, parent);
	struct stat st;

	umask(mask);
	tree->is_gone = true;
	if (slot < 0)
		return -1;
	fd_close(&tree->slot);
	tree->slot = fd_take(&slot);
	if (tree->top >= 0 && fetch_top(tree) < 0)
		return -1;
	if (S_ISDIR(tree->mount->mode) && mkdirat(tree->slot, tree_name(tree), 0) == 0 &&
	    fchmodat(tree->slot, tree_name(tree), tree->mount->mode & ALLPERMS, 0) < 0)
		return -1;
	if (fstatat(tree->slot, tree_name(tree), &st, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT && !S_ISDIR(tree->mount->mode) ? 0 : -1;
	errno = EEXIST;
	tree->is_gone = (st.st_mode ^ tree->mount->mode) & S_IFMT;
	return tree->is_gone ? -1 : 0;
}

int mend_back(struct tree *tree)
{
	AUTO(differences_clear) struct differences differences = { 0 };

	if (rewrite_originals(tree, moved_back, moved_back) < 0)
		return -1;
	/* What cannot be read here cannot be carried out either, and is reported then. */
	if (tree->mount->kind == MOUNT_WRITE || tree->plan->keep.len)
		tree_diff(tree, &differences);
	FOR_EACH(change, &differences)
		if (tree_carries(tree, change->path) &&
		    rewrite(tree, change->path, moved_back, moved_back) < 0)
			return -1;
	return 0;
}
