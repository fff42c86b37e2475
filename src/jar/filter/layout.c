/*
 * The run's folder is laid out like the root of a jar with namespaces, so that a relative path
 * means the same in both. init makes it, as the jar's user.
 */
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/erase.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/libc.h"
#include "base/path.h"
#include "base/text.h"
#include "jar/builder/replace.h"
#include "jar/filter/set-up.h"
#include "plan/caches.h"
#include "plan/filter/fit.h"
#include "plan/filter/moved.h"
#include "plan/system.h"

/* So many levels of a cache are folders of the jar's own. Below them, it is read-only. */
#define CACHE_LEVELS 3
/* In its upper two, tools keep indexes that they rewrite. An empty file is a lock, in any. */
#define CACHE_FILE_MAX (1 << 20)

/* Folders in a cache that take another number of levels. */
static const struct {
	const char *glob;
	int levels;
} exceptions[] = {
	{ "store", 3 }, /* pnpm notes each project in it */
	/* uv installs a link as it is, but has to read and move these. */
	{ "archive-v*", 2 },
	{ "*.dist-info", 1 },
	{ "*.data", 4 },
};

static int outline(const struct plan *plan, int dir, const char *name, const char *host, int levels,
		   bool copies);

static int copy_file(int dir, const char *name, const char *host, const struct stat *st)
{
	AUTO_CLOSE int from = open(host, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	AUTO_CLOSE int to = from < 0 ? -1
				     : openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
					      st->st_mode & ACCESSPERMS);

	if (from < 0)
		return symlinkat(host, dir, name);
	if (to < 0 || file_copy_bytes(from, to, st) < 0)
		return -1;
	return futimens(to, (struct timespec[]){ st->st_atim, st->st_mtim });
}

/* NOLINTNEXTLINE(misc-no-recursion): @levels bounds it. */
static int outline_entry(const struct plan *plan, int dir, const struct dirent *entry,
			 const char *host, int levels, bool copies)
{
	struct stat st = { 0 };

	/* init could read it, and the command must not. */
	if (overrides_find(&plan->overrides, host))
		return 0;
	levels = mounts_covers(&plan->mounts, host) ? 0 : levels;
	for (size_t i = 0; copies && entry->d_type != DT_REG && i < ARRAY_SIZE(exceptions); i++)
		if (fnmatch(exceptions[i].glob, entry->d_name, 0) == 0)
			levels = exceptions[i].levels;
	if (entry->d_type == DT_REG ? copies : levels > 0)
		lstat(host, &st);
	/* Go's modules are read-only as they are, and `embed` refuses a file that is a link. */
	if (S_ISDIR(st.st_mode) && (st.st_mode & S_IWUSR))
		return outline(plan, dir, entry->d_name, host, levels, copies);
	if (copies && S_ISREG(st.st_mode) && st.st_size <= (levels > 0 ? CACHE_FILE_MAX : 0))
		return copy_file(dir, entry->d_name, host, &st);
	return symlinkat(host, dir, entry->d_name);
}

/*
 * Makes a folder that takes new entries, and has a link to each of the host's.
 * NOLINTNEXTLINE(misc-no-recursion): @levels bounds it.
 */
static int outline(const struct plan *plan, int dir, const char *name, const char *host, int levels,
		   bool copies)
{
	AUTO_CLOSEDIR DIR *listing = fd_opendir(AT_FDCWD, host);
	AUTO_CLOSE int folder =
		mkdirat(dir, name, 0755) < 0 ? -1 : fd_open_below(dir, name, O_PATH);

	for (const struct dirent *entry; folder >= 0 && listing && (entry = fd_readdir(listing));) {
		AUTO_FREE char *path = path_join(host, entry->d_name);

		if (outline_entry(plan, folder, entry, path, levels - 1, copies) < 0)
			return -1;
	}
	return folder < 0 ? -1 : 0;
}

/* Puts a folder in the place of the link @name, with what the jar shows of the host's @path. */
static int open_up(const struct plan *plan, int dir, const char *name, const char *path)
{
	const struct mount *holder = mounts_holder(&plan->mounts, path);

	if (unlinkat(dir, name, 0) < 0)
		return -1;
	return holder && holder->kind == MOUNT_LASTING ? mkdirat(dir, name, 0755)
						       : outline(plan, dir, name, path, 1, false);
}

/* Opens the folder that is to hold @path, in the run's @folder or in a cache. */
static int open_parent(const struct plan *plan, int folder, const char *path)
{
	AUTO_FREE char *parent = path_parent(path);
	const struct mount *cache = caches_around(plan, parent);
	AUTO_FREE char *tree = cache ? cache_tree(plan, cache) : NULL;
	AUTO_CLOSE int dir = cache ? -1 : fd_open_below(folder, parent, O_PATH | O_DIRECTORY);

	if (dir >= 0)
		return fd_take(&dir);
	dir = cache ? open(tree, O_PATH | O_CLOEXEC) : fd_open_below(folder, "", O_PATH);
	for (const char *start = path + (cache ? strlen(cache->path) : 0) + 1, *end;
	     dir >= 0 && (end = strchr(start, '/')); start = end + 1) {
		AUTO_FREE char *name = xstrndup(start, end - start);
		AUTO_FREE char *host = xstrndup(path, end - path);
		AUTO_CLOSE int above = dir;

		dir = fd_open_below(above, name, O_PATH | O_DIRECTORY);
		if (dir >= 0)
			continue;
		if ((errno == ENOENT ? mkdirat(above, name, 0755)
				     : open_up(plan, above, name, host)) == 0 ||
		    errno == EEXIST)
			dir = fd_open_below(above, name, O_PATH | O_DIRECTORY);
	}
	return fd_take(&dir);
}

/* The supervisor fills it: to read the host's files takes the caller's rights. */
static int lay_tree(const struct jar *jar, const struct mount *mount, int dir, enum tree_kind kind,
		    struct error *error)
{
	const struct plan *plan = jar->plan;

	if (channel_send_both(jar->channel, JAR_TREE_MADE, (int)(mount - plan->mounts.items), &kind,
			      sizeof(kind), dir) < 0)
		return -1;
	if (kind == TREE_EMPTY)
		return 0;
	if (jar_await(jar, JAR_SERVED, error) < 0)
		return -1;
	if (mount->kind == MOUNT_WRITE)
		jar_send_fallback(
			jar, mount,
			(struct fallback){ FALLBACK_WRITTEN_BACK, .obstacle = OBSTACLE_NO_MOUNTS });
	if (!replace_is_wanted(plan, mount))
		return 0;

	AUTO_CLOSE int top = fd_open_below(dir, path_name(mount->path), O_RDONLY);

	return top < 0 ? -1 : replace_in_layer(plan, mount, top, -1);
}

static int lay_cache(const struct plan *plan, const struct mount *mount, int dir, const char *name)
{
	if (!S_ISDIR(mount->mode))
		return symlinkat(mount->path, dir, name);
	/* Go's has thousands of files in its second level, and never rewrites one. */
	if (!mount->stamp)
		return outline(plan, dir, name, mount->path, CACHE_LEVELS, true);

	AUTO_FREE char *stamp = path_join(name, mount->stamp);
	AUTO_FREE char *now = xasprintf("%" PRIu64 "\n", clock_read(CLOCK_REALTIME));

	if (outline(plan, dir, name, mount->path, 2, false) < 0 ||
	    (unlinkat(dir, stamp, 0) < 0 && errno != ENOENT))
		return -1;
	return file_create(dir, stamp, now, 0644);
}

static int lay_own(const struct plan *plan, const struct mount *mount, int dir, const char *name)
{
	if (mount->kind == MOUNT_LINK) {
		AUTO_FREE char *target = mount->moves && *mount->text == '/'
						 ? xasprintf("%s%s", plan->folder, mount->text)
						 : moved_path(plan, mount->text);

		return symlinkat(target, dir, name);
	}
	if (mount->kind == MOUNT_LASTING) {
		AUTO_FREE char *tree = cache_tree(plan, mount);

		return symlinkat(tree, dir, name);
	}
	if (mount->kind == MOUNT_HIDE)
		return S_ISDIR(mount->mode) ? mkdirat(dir, name, 0555)
					    : file_create(dir, name, "", 0444);
	if (S_ISDIR(mount->mode))
		return mkdirat(dir, name, mount->mode & ACCESSPERMS);

	AUTO_FREE char *text = moved_text(plan, mount->text ?: "");

	return (caches_above(plan, mount) ? file_put : file_create)(dir, name, text, 0644);
}

/* An outline has a link there, a copy an empty folder, and a cache what the last run has left. */
static int make_room(int dir, const char *name)
{
	if (unlinkat(dir, name, 0) == 0 || errno != EISDIR)
		return 0;
	return erase_folder(dir, name, geteuid());
}

static int lay_in(const struct jar *jar, const struct mount *mount, int dir, struct error *error)
{
	const char *name = path_name(mount->path);

	/* Another jar may be using these. */
	if (caches_above(jar->plan, mount) &&
	    (mount->kind == MOUNT_FILE || mount->kind == MOUNT_FOLDER))
		return lay_own(jar->plan, mount, dir, name) < 0 && errno != EEXIST ? -1 : 0;
	if (make_room(dir, name) < 0)
		return -1;
	if (mount->kind == MOUNT_CACHE)
		return lay_cache(jar->plan, mount, dir, name);
	if (mount_shows_host(mount))
		return mount->moves ? lay_tree(jar, mount, dir, TREE_COPY, error)
				    : symlinkat(mount->path, dir, name);
	if (lay_own(jar->plan, mount, dir, name) < 0)
		return -1;
	return plan_is_workspace(jar->plan, mount) ? lay_tree(jar, mount, dir, TREE_EMPTY, error)
						   : 0;
}

/* A folder of a copy has its original's mode, which may forbid a new entry. */
static int lay(const struct jar *jar, const struct mount *mount, int folder, struct error *error)
{
	AUTO_CLOSE int dir = open_parent(jar->plan, folder, mount->path);
	struct stat st;

	if (dir < 0 || fstat(dir, &st) < 0)
		return -1;
	if (st.st_mode & S_IWUSR)
		return lay_in(jar, mount, dir, error);
	if (fchmodat(dir, ".", S_IRWXU, 0) < 0 || lay_in(jar, mount, dir, error) < 0)
		return -1;
	return fchmodat(dir, ".", st.st_mode & ALLPERMS, 0);
}

/* A link to a host's folder shows all that lies below it and has not moved. */
static bool needs_entry(const struct plan *plan, const struct mount *mount)
{
	AUTO_FREE char *parent = path_parent(mount->path);
	const struct mount *holder = mounts_holder(&plan->mounts, parent);

	if (mount->moves || (holder && (holder->moves || holder->stays)))
		return true;
	if (holder || system_is_kernel_path(mount->path) || streq(mount->path, "/"))
		return false;
	return mount->kind != MOUNT_SHARED && (mount->rank != RANK_SYSTEM || streq(parent, "/"));
}

/* A copy has its own already. In the system, only git can be sent to look here. */
static bool needs_outline(const struct plan *plan, const struct override *override)
{
	const struct mount *holder = mounts_holder(&plan->mounts, override->path);

	if (holder->moves && holder->kind != MOUNT_CACHE)
		return false;
	return holder->rank == RANK_SYSTEM ? fit_is_git_config(override)
					   : needs_entry(plan, holder);
}

/* The host's file is closed to the command, but a path through the jar's folder finds the plan's.
 */
static int lay_override(const struct plan *plan, const struct override *override, int folder)
{
	AUTO_CLOSE int dir = open_parent(plan, folder, override->path);

	if (dir < 0)
		return -1;
	return override->text ? file_create(dir, path_name(override->path), override->text, 0644)
			      : 0;
}

static int fail_to_lay(const struct plan *plan, const struct mount *mount, struct error *error)
{
	if (error->what)
		return -1;
	error_set(error, errno, "cannot prepare %s", mount->path);
	return caches_above(plan, mount) ? error_remedy(error, CACHE_IN_THE_WAY) : -1;
}

int layout_fill(const struct jar *jar, int folder, struct error *error)
{
	const struct plan *plan = jar->plan;

	FOR_EACH(mount, &plan->mounts) {
		if (mount->kind == MOUNT_SCRATCH && mount->rank == RANK_JAR &&
		    (streq(mount->path, "/tmp") || streq(mount->path, "/dev/shm")))
			jar_send_fallback(jar, mount, (struct fallback){ FALLBACK_CLOSED });
		if (needs_entry(plan, mount) && lay(jar, mount, folder, error) < 0)
			return fail_to_lay(plan, mount, error);
	}
	FOR_EACH(override, &plan->overrides)
		if (needs_outline(plan, override) && lay_override(plan, override, folder) < 0)
			return error_set(error, errno, "cannot prepare %s", override->path);
	if (mkdirat(folder, "tmp", 0755) < 0 && errno != EEXIST)
		return error_set(error, errno, "cannot prepare the jar's TMPDIR");
	return 0;
}
