#include "jar/host/copy-out.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "config/glob.h"
#include "jar/host/tree/host-write.h"
#include "plan/git/gitignore.h"

#define FAILURES_SHOWN 10

/* The jar's version of a path, under a spare name beside it until its own may be taken. */
struct parked {
	char *path, *spare;	       /* absolute */
	struct stat old;	       /* what it is to replace */
	const struct difference *file; /* NULL for a folder */
};

struct copy_out {
	const struct tree *tree;
	const struct differences *differences;
	struct outcome *outcome;
	bool failed; /* something of the jar's is nowhere on the host */
	size_t failures;
	struct {
		struct parked *items;
		size_t len;
	} parked;
	/* For each difference, what a rename leaves the same. Sorted. */
	struct {
		int64_t *items;
		size_t len;
	} marks;
};

static const struct stat nothing;

static char *host_path(const struct copy_out *self, const struct difference *difference)
{
	return path_join(self->tree->mount->path, difference->path);
}

static int open_parent(const struct copy_out *self, const char *path)
{
	AUTO_FREE char *folder = path_parent(path);

	return fd_open_below(self->tree->host, folder, O_PATH | O_DIRECTORY);
}

/*
 * What went wrong
 */

/* @aside is where the jar's version is instead. A @code of 0 says that the host's file is newer. */
static void describe(const struct tree *tree, const char *path, const char *aside, int code,
		     struct error *error)
{
	const char *verb = tree_is_workspace(tree) ? "keep" : "write back";

	if (!code && !aside) {
		error_set(error, 0,
			  "the command deleted %s, but it has changed on the host meanwhile", path);
		error_remedy(error,
			     "the host's version stays: delete it yourself if you still mean to");
	} else if (!code) {
		error_set(error, 0, "%s has changed both on the host and in the jar", path);
		error_remedy(error,
			     "the host's version stays, and the command's is %s: merge the two",
			     aside);
	} else {
		if (code == EEXIST && aside)
			error_set(error, 0,
				  "cannot %s %s: on the host another kind of file is in the way",
				  verb, path);
		else
			error_set(error, code, "cannot %s %s", verb, path);
		if (aside)
			error_remedy(error, "the command's is %s: move it into place yourself",
				     aside);
		else if (tree_lacks_disk_space(tree, code))
			error_remedy(
				error,
				"belljar's own copy may take that room: free some, or set TMPDIR to another disk");
		else if (code == ENOSPC || code == EDQUOT)
			error_remedy(
				error,
				"free some space and run again; nothing was deleted, and an earlier file of that name is unchanged");
		else if (code == ENAMETOOLONG)
			error_remedy(error, "results may lie at most %d folders deep",
				     TREE_DEPTH_MAX);
		else if (code == EMFILE || code == ENFILE || code == ENOMEM)
			error_remedy(error, "check `ulimit -n` and the free memory, and run again");
		else
			error_remedy(error, "check your rights to it, and run again");
	}
}

/* The first is the run's failure. The rest are further lines of its remedy. */
static void tell(struct copy_out *self, const char *path, const char *aside, int code)
{
	AUTO_ERROR struct error error = { 0 };
	struct error *first = &self->outcome->error;

	self->outcome->has_stranded_files |= tree_lacks_disk_space(self->tree, code);
	if (self->failures++ >= FAILURES_SHOWN)
		return;
	describe(self->tree, path, aside, code, &error);

	AUTO_FREE char *what = error_describe(&error);

	if (first->what)
		error_remedy(first, "%s%s%s\n%s", first->remedy ?: "", first->remedy ? "\n" : "",
			     what, error.remedy);
	outcome_fail(self->outcome, &error);
}

static void fail(struct copy_out *self, const char *path)
{
	tell(self, path, NULL, errno);
	self->failed = true;
}

/*
 * Moved files
 */

static int compare_marks(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) -
	       (*(const int64_t *)a < *(const int64_t *)b);
}

/* An overlay gives a file a new inode when it lifts it, but keeps its time. */
static int64_t mark_of(const struct copy_out *self, struct stamp stamp)
{
	return self->tree->kind == TREE_COPY ? (int64_t)stamp.inode : stamp.mtime;
}

/* Whether the command has given the first content of @file's path another name. */
static bool was_moved(const struct copy_out *self, const struct difference *file)
{
	const struct original *was = originals_find(&self->tree->originals, file->path);
	int64_t mark = !was ? 0 : mark_of(self, was->copy.mode ? was->copy : was->host);

	return mark && mark != mark_of(self, stamp_of(&file->st)) && self->marks.len &&
	       bsearch(&mark, self->marks.items, self->marks.len, sizeof(mark), compare_marks);
}

/* Lists the marks of the files that are carried, or of those that must not be. */
static void list_marks(struct copy_out *self, bool overridden)
{
	self->marks.len = 0;
	FOR_EACH(difference, self->differences)
		if (difference->st.st_mode && !difference->minor &&
		    (overridden ? difference->overridden : difference->carried))
			*LIST_ADD(&self->marks) = mark_of(self, stamp_of(&difference->st));
	if (self->marks.len)
		qsort(self->marks.items, self->marks.len, sizeof(int64_t), compare_marks);
}

/*
 * Making things
 */

static int park(struct copy_out *self, const struct difference *file, int dir, const char *path,
		const struct stat *old)
{
	char *spare = host_write_beside(self->tree, file, dir, path);

	if (spare)
		*LIST_ADD(&self->parked) = (struct parked){ xstrdup(path), spare, *old, file };
	return spare ? 0 : -1;
}

/* Where @path is for now. The differences are sorted, so only the last parked can hold it. */
static char *divert(const struct copy_out *self, const char *path)
{
	const struct parked *last =
		self->parked.len ? &self->parked.items[self->parked.len - 1] : NULL;
	const char *rest = last && !last->file ? path_below(path, last->path) : NULL;

	return rest ? path_join(last->spare, rest) : xstrdup(path);
}

/* Opens the folder @path, and makes what is missing. It parks one whose name a file has. */
/* NOLINTNEXTLINE(misc-no-recursion): once for each name of the path */
static int reach_folder(struct copy_out *self, const char *path, mode_t mode)
{
	AUTO_FREE char *place = divert(self, path);
	AUTO_FREE char *above = path_parent(path);
	int fd = fd_open_below(self->tree->host, place, O_PATH | O_DIRECTORY);

	if (fd >= 0 || (errno != ENOENT && errno != ENOTDIR && errno != ELOOP) ||
	    !path_below(path, self->tree->mount->path))
		return fd;

	AUTO_CLOSE int dir = reach_folder(self, above, 0777);

	if (dir < 0 || (mkdirat(dir, path_name(path), mode) < 0 && errno != EEXIST))
		return -1;
	fd = fd_open_below(dir, path_name(path), O_PATH | O_DIRECTORY);
	if (fd >= 0 || (errno != ENOTDIR && errno != ELOOP) ||
	    park(self, NULL, dir, path, &nothing) < 0)
		return fd;
	return fd_open_below(dir, path_name(self->parked.items[self->parked.len - 1].spare),
			     O_PATH | O_DIRECTORY);
}

static int put_aside(struct copy_out *self, const struct difference *file, int dir,
		     const char *path)
{
	AUTO(gitignore_clear) struct gitignore caches = { 0 };

	/* Two runs side by side both write pytest's cache, and either version will do. */
	gitignore_parse(&caches, GITIGNORE_CACHES);
	if (gitignore_match(&caches, path, false))
		return 0;

	AUTO_FREE char *aside = host_write_beside(self->tree, file, dir, path);

	if (aside)
		tell(self, path, aside, 0);
	return aside ? 0 : -1;
}

static int put_file(struct copy_out *self, const struct difference *file, const char *path)
{
	AUTO_FREE char *folder = path_parent(path);
	AUTO_CLOSE int dir = reach_folder(self, folder, 0777);
	AUTO_FREE char *place = divert(self, path);
	struct stat old;

	if (dir < 0 || tree_stat_on_host(self->tree, file->path, &old) < 0)
		return -1;
	if (S_ISDIR(old.st_mode))
		return park(self, file, dir, place, &nothing);
	if (tree_host_is_newer(self->tree, file->path, &old)) {
		bool agree = tree_equals_host(self->tree, file->path, &file->st, &old) &&
			     !((old.st_mode ^ file->st.st_mode) & S_IXUSR);

		return agree ? 0 : put_aside(self, file, dir, place);
	}
	/* The content that this would overwrite may not have its new name on the host yet. */
	if (old.st_mode && was_moved(self, file))
		return park(self, file, dir, place, &old);
	if (host_write_file(self->tree, file, dir, path_name(path), &old) == 0)
		return 0;
	if (errno == EEXIST || errno == ESTALE)
		return put_aside(self, file, dir, place);
	return errno == EBUSY ? park(self, file, dir, place, &old) : -1;
}

/* Build tools go by the times, which a real write would have changed. */
static void put_times(const struct copy_out *self, const struct difference *file, const char *path)
{
	struct stat old;

	if (self->tree->mount->kind != MOUNT_WRITE ||
	    tree_stat_on_host(self->tree, file->path, &old) < 0 ||
	    stamp_of(&old).mtime == stamp_of(&file->st).mtime)
		return;

	const struct original *was = originals_find(&self->tree->originals, file->path);
	AUTO_CLOSE int dir = open_parent(self, path);

	if (was && stamp_matches(&was->host, &old))
		utimensat(dir, path_name(path),
			  (struct timespec[]){ file->st.st_atim, file->st.st_mtim },
			  AT_SYMLINK_NOFOLLOW);
}

static void put(struct copy_out *self, const struct difference *difference)
{
	AUTO_FREE char *path = host_path(self, difference);
	mode_t mode = difference->st.st_mode;

	if (S_ISDIR(mode)) {
		AUTO_CLOSE int folder =
			reach_folder(self, path, (mode & host_write_mask(self->tree)) | S_IRWXU);

		if (folder < 0)
			fail(self, path);
	} else if (difference->minor) {
		put_times(self, difference, path);
	} else if ((S_ISREG(mode) || S_ISLNK(mode)) && put_file(self, difference, path) < 0) {
		fail(self, path);
	}
}

/*
 * The last steps
 */

/* A folder that has gained files from somebody else, or holds a withheld one, stays. */
static int remove_from_host(struct copy_out *self, const struct difference *gone, const char *path)
{
	AUTO_CLOSE int dir = open_parent(self, path);
	struct stat old;

	if (tree_stat_on_host(self->tree, gone->path, &old) < 0)
		return -1;
	if (!old.st_mode || was_moved(self, gone))
		return 0;
	if (tree_host_is_newer(self->tree, gone->path, &old)) {
		tell(self, path, NULL, 0);
		return 0;
	}
	if (dir >= 0 &&
	    unlinkat(dir, path_name(path), S_ISDIR(old.st_mode) ? AT_REMOVEDIR : 0) == 0)
		return 0;
	return errno == ENOENT || errno == ENOTEMPTY ? 0 : -1;
}

static void unpark(struct copy_out *self, const struct parked *parked)
{
	AUTO_CLOSE int dir = open_parent(self, parked->path);

	if (self->failed) {
		tell(self, parked->path, parked->spare, ECANCELED);
		return;
	}
	if (dir >= 0 &&
	    file_replace(dir, path_name(parked->spare), path_name(parked->path), &parked->old) == 0)
		return;
	if (errno == EBUSY && parked->file && S_ISREG(parked->file->st.st_mode) &&
	    host_write_in_place(self->tree, parked->file, dir, path_name(parked->path)) == 0 &&
	    unlinkat(dir, path_name(parked->spare), 0) == 0)
		return;
	tell(self, parked->path, parked->spare, errno == EEXIST && parked->old.st_mode ? 0 : errno);
}

static void remove_deleted(struct copy_out *self)
{
	/* What was moved onto a path that is never written has no other name on the host. */
	list_marks(self, true);
	for (size_t i = self->differences->len; i-- > 0;) {
		const struct difference *gone = &self->differences->items[i];

		if (!gone->carried || gone->kind != CHANGE_DELETED)
			continue;

		AUTO_FREE char *path = host_path(self, gone);

		if (remove_from_host(self, gone, path) < 0)
			fail(self, path);
	}
}

void copy_out(const struct tree *tree, const struct differences *differences,
	      struct outcome *outcome)
{
	struct copy_out self = { tree, differences, outcome,
				 differences->partial && tree->mount->kind == MOUNT_WRITE };

	FOR_EACH(folder, differences) {
		AUTO_FREE char *path = folder->too_deep ? host_path(&self, folder) : NULL;

		if (path && (tree_carries(tree, folder->path) ||
			     globs_reach(&tree->plan->keep, folder->path)))
			tell(&self, path, NULL, ENAMETOOLONG);
	}
	list_marks(&self, false);
	FOR_EACH(difference, differences)
		if (difference->carried && difference->kind != CHANGE_DELETED)
			put(&self, difference);
	if (!self.failed)
		remove_deleted(&self);
	FOR_EACH(parked, &self.parked) {
		unpark(&self, parked);
		free(parked->path);
		free(parked->spare);
	}
	for (size_t i = differences->len; i-- > 0;)
		if (differences->items[i].carried && S_ISDIR(differences->items[i].st.st_mode))
			host_write_finish_folder(tree, &differences->items[i]);
	if (self.failures > FAILURES_SHOWN)
		error_remedy(
			&outcome->error,
			"%s\nand %zu more; `find -name '*.belljar-*'` lists the command's versions",
			outcome->error.remedy, self.failures - FAILURES_SHOWN);
	free(self.parked.items);
	free(self.marks.items);
}
