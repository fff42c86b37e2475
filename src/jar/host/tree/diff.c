#include "jar/host/tree/diff.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"

/*
 * An overlay's upper layer holds just what was touched, and is held against the host's tree. A
 * copy is held against its originals. Either way the host's tree may have moved on, and what
 * somebody else did there must not be taken for the command's work.
 *
 * No descriptor is held from one level to the next, so the depth does not depend on their limit.
 */
struct walk {
	const struct tree *tree;
	struct differences *found;
	bool *seen; /* for each original of a copy: it is still there, or cannot be looked for */
	int error;
};

/* What a folder hands down to its entries. */
struct level {
	int depth;
	bool is_new;
	bool opaque; /* it has replaced the host's, and holds no mark for each entry that went */
};

void differences_clear(struct differences *differences)
{
	FOR_EACH(difference, differences)
		free(difference->path);
	free(differences->items);
}

static void add(struct walk *walk, const struct difference *difference)
{
	struct difference *added = LIST_ADD(walk->found);

	*added = *difference;
	added->path = xstrdup(difference->path);
}

/* Adds the entries of the folder @path, which is open as @fd. Their status is optional. */
static int list(int fd, const char *path, bool with_status, struct differences *entries)
{
	AUTO_CLOSEDIR DIR *dir = fd < 0 ? NULL : fd_opendir(fd, ".");

	for (const struct dirent *name; dir && (name = fd_readdir(dir));) {
		struct difference entry = { 0 };

		if (with_status && fstatat(fd, name->d_name, &entry.st, AT_SYMLINK_NOFOLLOW) < 0)
			return -1;
		entry.path = path_join(path, name->d_name);
		*LIST_ADD(entries) = entry;
	}
	return errno ? -1 : 0;
}

/* What the caller may not list, the command could not see or delete either. */
static void list_on_host(struct walk *walk, const char *path, struct differences *entries)
{
	AUTO_CLOSE int fd = tree_open_on_host(walk->tree, path, &(struct stat){ 0 });

	if (list(fd, path, false, entries) < 0 && errno != ENOTDIR && errno != ENOENT &&
	    errno != ELOOP && errno != EACCES)
		walk->error = errno;
}

/* NOLINTNEXTLINE(misc-no-recursion): TREE_DEPTH_MAX bounds it. */
static void add_deleted_from_host(struct walk *walk, char *path, int depth)
{
	AUTO(differences_clear) struct differences entries = { 0 };

	if (tree_override(walk->tree, path))
		return;
	if (depth < TREE_DEPTH_MAX)
		list_on_host(walk, path, &entries);
	add(walk, &(struct difference){ path, CHANGE_DELETED, .minor = entries.len });
	FOR_EACH(entry, &entries)
		add_deleted_from_host(walk, entry->path, depth + 1);
}

static void add_missing_from_opaque(struct walk *walk, const char *path, int upper, int depth)
{
	AUTO(differences_clear) struct differences entries = { 0 };

	list_on_host(walk, path, &entries);
	FOR_EACH(entry, &entries)
		if (faccessat(upper, path_name(entry->path), F_OK, AT_SYMLINK_NOFOLLOW) < 0)
			add_deleted_from_host(walk, entry->path, depth + 1);
}

static void add_missing_originals(struct walk *walk)
{
	const struct originals *originals = &walk->tree->originals;

	for (size_t i = 0; i < originals->len; i++) {
		char *path = originals->items[i].path;
		bool has_entries =
			i + 1 < originals->len && path_below(originals->items[i + 1].path, path);

		if (!walk->seen[i])
			add(walk,
			    &(struct difference){ path, CHANGE_DELETED, .minor = has_entries });
	}
}

/* A folder that is not read is never taken for an empty one. */
static void pass_over(struct walk *walk, const char *path)
{
	const struct originals *originals = &walk->tree->originals;

	walk->found->partial = true;
	for (size_t i = 0; walk->seen && i < originals->len; i++)
		walk->seen[i] |= !*path || path_below(originals->items[i].path, path);
}

/* Whether the jar still shows at @now what @override put there. */
static bool is_as_laid(const struct tree *tree, const struct difference *now,
		       const struct override *override)
{
	AUTO_BUF struct buf text = { 0 };

	if (S_ISCHR(now->st.st_mode))
		return true;
	FOR_EACH(mount, &tree->plan->mounts)
		if (path_below(mount->path, override->path))
			return true;
	if (!override->text || !S_ISREG(now->st.st_mode))
		return false;

	AUTO_CLOSE int fd = tree_open(tree, now->path, &now->st);
	size_t len = strlen(override->text);

	return fd_read_all(fd, len, &text) == 0 && streq(buf_text(&text), override->text);
}

/* Whether a file that was there at the start has another content or mode now. */
static bool really_changed(const struct tree *tree, const struct difference *now,
			   const struct original *was)
{
	const struct stamp stamp = stamp_of(&now->st);
	struct stat host;

	if (tree_stat_on_host(tree, now->path, &host) < 0)
		return true;
	if (host.st_mode == stamp.mode && tree_equals_host(tree, now->path, &now->st, &host))
		return false;
	if (was && was->digest) {
		AUTO_CLOSE int fd = tree_open(tree, now->path, &now->st);

		return content_digest(fd, &now->st) != was->digest;
	}
	if (!tree_host_is_newer(tree, now->path, &host))
		return true;

	/* The first content is gone, so only the times can tell. Opening a file leaves them be. */
	if (tree->kind == TREE_COPY)
		return !was || !stamp_matches(&was->copy, &now->st);
	if (was && !was->late)
		return was->recent || was->host.mode != stamp.mode ||
		       was->host.size != stamp.size || was->host.mtime != stamp.mtime;
	return tree_carries(tree, now->path) || host.st_mode != stamp.mode ||
	       stamp.mtime > tree->made - CLOCK_TICK_MAX;
}

/* The mode that the jar showed at @path at the start, or 0. */
static mode_t mode_before(struct walk *walk, const char *path, const struct original *was)
{
	const struct tree *tree = walk->tree;
	struct stat host;

	if (tree->kind != TREE_OVERLAY)
		return was ? was->copy.mode : 0;
	if (was)
		return was->host.mode;
	if (tree_stat_on_host(tree, path, &host) < 0 && errno != EACCES)
		walk->error = errno;
	return host.st_mode;
}

static void compare(struct walk *walk, struct difference *now, struct level level);

static int read_folder(struct walk *walk, const struct difference *folder, struct level *level,
		       struct differences *entries)
{
	AUTO_CLOSE int fd = tree_open(walk->tree, folder->path, &folder->st);
	char mark = 0;

	if (list(fd, folder->path, true, entries) < 0)
		return -1;
	if (walk->tree->kind != TREE_OVERLAY || level->is_new || !*folder->path)
		return 0;
	if (fgetxattr(fd, "user.overlay.opaque", &mark, sizeof(mark)) < 0 && errno != ENODATA &&
	    errno != EOPNOTSUPP)
		return -1;
	level->opaque = level->opaque || mark == 'y';
	if (level->opaque)
		add_missing_from_opaque(walk, folder->path, fd, level->depth);
	return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): TREE_DEPTH_MAX bounds it. */
static void compare_folder(struct walk *walk, struct difference *now, mode_t before,
			   struct level level)
{
	AUTO(differences_clear) struct differences entries = { 0 };
	size_t found = walk->found->len;

	level.is_new = !before;
	now->too_deep = level.depth++ == TREE_DEPTH_MAX;
	if (now->too_deep) {
		pass_over(walk, now->path);
	} else if (read_folder(walk, now, &level, &entries) < 0) {
		walk->error = errno;
		pass_over(walk, now->path);
	}
	FOR_EACH(entry, &entries)
		if (!tree_is_covered(walk->tree, entry->path))
			compare(walk, entry, level);
	now->minor =
		!now->too_deep && (before ? before == now->st.st_mode : entries.len || !*now->path);
	/* A folder that was only lifted or made for the sake of a stand-in is no change. */
	if (!now->minor || (!before && walk->found->len > found))
		add(walk, now);
}

/* NOLINTNEXTLINE(misc-no-recursion): TREE_DEPTH_MAX bounds it. */
static void compare(struct walk *walk, struct difference *now, struct level level)
{
	const struct tree *tree = walk->tree;
	const struct override *override = tree_override(tree, now->path);
	const struct original *was = originals_find(&tree->originals, now->path);
	bool whiteout = S_ISCHR(now->st.st_mode);

	if (override) {
		now->kind = override->text ? CHANGE_MODIFIED : CHANGE_CREATED;
		now->overridden = true;
		if (!is_as_laid(tree, now, override))
			add(walk, now);
		return;
	}

	mode_t before = level.is_new ? 0 : mode_before(walk, now->path, was);

	if (before && (whiteout || S_ISDIR(before) != S_ISDIR(now->st.st_mode))) {
		if (tree->kind == TREE_OVERLAY)
			add_deleted_from_host(walk, now->path, level.depth);
		before = 0;
	}
	if (before && was && walk->seen)
		walk->seen[was - tree->originals.items] = true;
	now->kind = before ? CHANGE_MODIFIED : CHANGE_CREATED;
	if (S_ISDIR(now->st.st_mode)) {
		compare_folder(walk, now, before, level);
	} else if (!whiteout && !(was && !was->recent && stamp_matches(&was->copy, &now->st))) {
		now->minor = before && !really_changed(tree, now, was);
		add(walk, now);
	}
}

static int compare_differences(const void *left, const void *right)
{
	const struct difference *a = left, *b = right;

	return path_compare(a->path, b->path)
		       ?: (b->kind == CHANGE_DELETED) - (a->kind == CHANGE_DELETED);
}

int tree_diff(const struct tree *tree, struct differences *differences)
{
	AUTO_FREE bool *seen =
		tree->kind == TREE_COPY ? xcalloc(tree->originals.len + 1, sizeof(bool)) : NULL;
	struct walk walk = { tree, differences, seen, 0 };
	struct difference top = { .path = (char[]){ "" } };

	if (fstatat(tree->slot, tree_name(tree), &top.st, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	compare(&walk, &top, (struct level){ 0 });
	if (seen)
		add_missing_originals(&walk);
	if (differences->len)
		qsort(differences->items, differences->len, sizeof(top), compare_differences);
	errno = walk.error;
	return walk.error ? -1 : 0;
}
