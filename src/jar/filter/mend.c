#include "jar/filter/mend.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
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

	for (size_t i = 0; i < ARRAY_SIZE(globs); i++)
		if (fnmatch(globs[i], path, 0) == 0)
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
	return rewrite_originals(tree, moved_path, moved_text);
}

/* A folder that has gone counts as emptied, and a file as unchanged: so it is with a mount. */
static int find_top(struct tree *tree, int folder)
{
	AUTO_FREE char *parent = path_parent(tree->mount->path);
	mode_t mask = umask(0);
	AUTO_CLOSE int slot = fd_make_folders(folder, parent + 1, ACCESSPERMS);
	int made = slot < 0 ? -1
		   : S_ISDIR(tree->mount->mode)
			   ? mkdirat(slot, tree_name(tree), tree->mount->mode & ALLPERMS)
			   : 0;

	umask(mask);
	if (made < 0 && errno != EEXIST)
		return -1;
	fd_close(&tree->slot);
	tree->slot = fd_take(&slot);
	tree->is_gone = faccessat(tree->slot, tree_name(tree), F_OK, AT_SYMLINK_NOFOLLOW) < 0;
	return 0;
}

int mend_back(struct tree *tree, int folder)
{
	AUTO(differences_clear) struct differences differences = { 0 };

	if (find_top(tree, folder) < 0 || rewrite_originals(tree, moved_back, moved_back) < 0)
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
