#include "cache/store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/erase.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/libc.h"
#include "base/path.h"
#include "base/text.h"
#include "cache/upkeep.h"
#include "plan/caches.h"

#define LOCK_NAME "lock"
#define MARK_PREFIX "run-"
#define BY_HAND_SUFFIX "-shell"
#define TRASH_PREFIX "trash-"
#define TRIES 4
/* January 1980, as a zip file can hold no earlier time. */
#define LONG_AGO (316000000 * SECOND)
/* Under the filter seal, root's command is another user, and goes to its tree by name. */
#define PASSABLE (geteuid() ? S_IRWXU : 0711)

/* Backup programs and git pass over a folder with these. */
static void label_store(int store)
{
	file_create(store, "CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n", 0644);
	file_create(store, ".gitignore", "*\n", 0644);
}

/*
 * Root may be at work in somebody's home, as under `sudo -E`, and must not lock them out of their
 * ~/.cache. So a new folder gets the owner of the one above, who is left in @above.
 * NOLINTNEXTLINE(misc-no-recursion): the path gets shorter. */
static int open_folder(const char *path, struct stat *above)
{
	AUTO_FREE char *parent = path_parent(path);
	AUTO_CLOSE int dir = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
	const char *name = path_name(path);

	if (dir < 0 && errno == ENOENT)
		dir = open_folder(parent, above);
	if (dir < 0 || fstat(dir, above) < 0)
		return -1;

	int made = mkdirat(dir, name, PASSABLE);

	if (made == 0 && geteuid() == 0 && above->st_uid)
		made = fchownat(dir, name, above->st_uid, above->st_gid, AT_SYMLINK_NOFOLLOW);
	return made < 0 && errno != EEXIST ? -1 : fd_open_below(dir, name, O_PATH | O_DIRECTORY);
}

/* Root must not work by name where a stranger could swap what it finds. */
static int check_owner(int fd, const char *path, uid_t trusted, struct error *error)
{
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0)
		error_set(error, errno, "cannot store caches in %s", path);
	else if (st.st_uid != geteuid() && st.st_uid != trusted)
		error_set(error, 0, "%s, where caches are stored, belongs to uid %u", path,
			  st.st_uid);
	else
		return 0;
	return error_remedy(error,
			    "set XDG_CACHE_HOME to a folder of your own, or pass --cache ''");
}

static int open_shelf(const struct plan *plan, struct error *error)
{
	AUTO_FREE char *path = path_parent(plan->shelf);
	struct stat above = { 0 };
	mode_t mask = umask(0);
	AUTO_CLOSE int store = open_folder(path, &above);
	AUTO_CLOSE int shelf = -1;

	if (check_owner(store, path, above.st_uid, error) == 0) {
		label_store(store);
		shelf = fd_make_folders(store, path_name(plan->shelf), PASSABLE);
		check_owner(shelf, plan->shelf, geteuid(), error);
	}
	umask(mask);
	return error->what ? -1 : fd_take(&shelf);
}

/* The files may be another user's, and the folder that holds them is ours. */
static int erase_in(int dir, const char *name)
{
	struct stat st;

	if (fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? 0 : -1;
	/* Root may lack the capability, and then mostly has no need to. */
	if (S_ISDIR(st.st_mode) && fchmodat(dir, name, S_IRWXU, 0) < 0 && errno != EPERM)
		return -1;
	return erase_folder(dir, name, geteuid() == 0 ? st.st_uid : geteuid());
}

static int open_lock(int entry)
{
	return openat(entry, LOCK_NAME, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
}

/*
 * A run's leases
 */

/* A folder that cannot be mended is emptied. Only then does its mark go. */
static int undo_killed_runs(int entry)
{
	AUTO_CLOSEDIR DIR *listing = fd_opendir(entry, ".");

	for (const struct dirent *mark; listing && (mark = fd_readdir(listing));) {
		struct stat st;

		if (!text_after(mark->d_name, MARK_PREFIX))
			continue;

		AUTO_CLOSE int tree = fd_open_below(entry, CACHE_TREE, O_PATH);

		if (fstatat(entry, mark->d_name, &st, AT_SYMLINK_NOFOLLOW) < 0 ||
		    (upkeep_drop_since(tree, clock_count(&st.st_mtim)) < 0 &&
		     erase_in(entry, CACHE_TREE) < 0) ||
		    unlinkat(entry, mark->d_name, 0) < 0)
			return -1;
	}
	return listing && !errno ? 0 : -1;
}

/*
 * cargo and make reuse a product that is newer than its source. But a jar builds from the sources
 * as they were at its start, or as it has @rewritten them. So its products get the time of that
 * start, or one older than any source.
 */
static int backdate_run(int entry, const char *mark, bool rewritten)
{
	AUTO_CLOSE int tree = fd_open_below(entry, CACHE_TREE, O_PATH);
	uint64_t start = strtoull(text_after(mark, MARK_PREFIX), NULL, 10);

	return upkeep_backdate(tree, start, rewritten ? LONG_AGO : start);
}

/* They have not ended, so nobody knows yet what a person has edited in their shell. */
static void backdate_other_runs(int entry)
{
	AUTO_CLOSEDIR DIR *listing = fd_opendir(entry, ".");

	for (const struct dirent *mark; listing && (mark = fd_readdir(listing));)
		if (text_after(mark->d_name, MARK_PREFIX))
			backdate_run(entry, mark->d_name, strstr(mark->d_name, BY_HAND_SUFFIX));
}

static bool is_ready(int entry, const struct caller *caller)
{
	struct stat st;

	return fstatat(entry, CACHE_TREE, &st, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(st.st_mode) &&
	       st.st_uid == caller->jar_uid && (st.st_mode & S_IRWXU) == S_IRWXU;
}

/* For a run that is alone. A CI job may have restored the files as root's. */
static int make_ready(int entry, const struct caller *caller)
{
	if (undo_killed_runs(entry) < 0)
		return -1;
	if (is_ready(entry, caller))
		return 0;

	AUTO_CLOSE int tree = fd_make_folders(entry, CACHE_TREE, S_IRWXU);

	/* Root may lack the capability for another user's, whose mode is then mostly right. */
	if (tree < 0 || (fchmodat(entry, CACHE_TREE, S_IRWXU, 0) < 0 && errno != EPERM))
		return -1;
	return is_ready(entry, caller) ? 0 : upkeep_give(tree, caller->jar_uid, caller->jar_gid);
}

/* Fails with EBUSY if the entry is not ready, or `belljar clean` has taken it meanwhile. */
static int try_lease(struct lease *lease, const struct plan *plan, int shelf, const char *name)
{
	fd_close(&lease->entry);
	fd_close(&lease->lock);
	lease->entry = fd_make_folders(shelf, name, S_IRWXU);
	lease->lock = lease->entry < 0 ? -1 : open_lock(lease->entry);
	if (lease->lock < 0 ||
	    (flock(lease->lock, LOCK_EX | LOCK_NB) == 0 &&
	     make_ready(lease->entry, &plan->caller) < 0) ||
	    TEMP_FAILURE_RETRY(flock(lease->lock, LOCK_SH)) < 0)
		return -1;
	if (!fd_is_at(lease->entry, shelf, name) || !is_ready(lease->entry, &plan->caller)) {
		errno = EBUSY;
		return -1;
	}
	return fchmodat(shelf, name,
			plan->seal == SEAL_FILTER && plan->caller.shifted ? PASSABLE : S_IRWXU, 0);
}

/* Below a `write`, the place to mount on is a folder of the host's. */
static char *find_existing(const struct plan *plan, const struct mount *cache)
{
	AUTO_FREE char *folder = path_parent(cache->path);
	const struct mount *holder = mounts_holder(&plan->mounts, folder);

	if (!holder || holder->kind != MOUNT_WRITE || path_type("/", cache->path))
		return NULL;
	while (!path_type("/", folder) && strlen(folder) > strlen(holder->path))
		*strrchr(folder, '/') = '\0';
	return TAKE(folder);
}

static int lease_one(struct lease *lease, const struct plan *plan, int shelf, struct error *error)
{
	AUTO_FREE char *tree = cache_tree(plan, lease->cache);
	AUTO_FREE char *entry = path_parent(tree);
	AUTO_FREE char *mark = xasprintf(MARK_PREFIX "%" PRIu64 "-%d%s", clock_read(CLOCK_REALTIME),
					 getpid(), plan->asked.by_hand ? BY_HAND_SUFFIX : "");
	int result = try_lease(lease, plan, shelf, path_name(entry));

	for (int i = 1; result < 0 && (errno == EBUSY || errno == ENOENT) && i < TRIES; i++)
		result = try_lease(lease, plan, shelf, path_name(entry));
	if (result == 0) {
		backdate_other_runs(lease->entry);
		lease->existing = find_existing(plan, lease->cache);
		if (plan->asked.throw_away)
			return 0;
		if (file_create(lease->entry, mark, "", 0600) == 0) {
			lease->mark = TAKE(mark);
			return 0;
		}
	}
	error_set(error, errno, "cannot prepare the cache %s in %s", lease->cache->path, entry);
	if (error->code == EBUSY)
		return error_remedy(error,
				    "a jar with another user has it: run one after the other");
	if (error->code == EPERM && plan->caller.shifted)
		return error_remedy(error, "root needs CAP_CHOWN for a cache; or pass --cache ''");
	return error_remedy(error, "check the free space there, or delete it with `belljar clean`");
}

int store_lease(struct leases *leases, const struct plan *plan, struct error *error)
{
	AUTO_CLOSE int shelf = -1;

	FOR_EACH(mount, &plan->mounts) {
		if (mount->kind != MOUNT_LASTING)
			continue;
		if (shelf < 0 && (shelf = open_shelf(plan, error)) < 0)
			return -1;

		struct lease *lease = LIST_ADD(leases);

		*lease = (struct lease){ mount, -1, -1 };
		if (lease_one(lease, plan, shelf, error) < 0)
			return -1;
	}
	return 0;
}

/* It would take the mount from any other jar that has one there. */
static void remove_place(const struct lease *lease)
{
	AUTO_FREE char *place = xstrdup(lease->cache->path);

	if (!lease->existing || flock(lease->lock, LOCK_EX | LOCK_NB) < 0)
		return;
	while (strlen(place) > strlen(lease->existing)) {
		AUTO_CLOSE int top = open(lease->existing, O_PATH | O_CLOEXEC);
		char *slash = strrchr(place, '/');

		*slash = '\0';

		AUTO_CLOSE int dir = fd_open_below(top, path_below(place, lease->existing), O_PATH);

		if (unlinkat(dir, slash + 1, AT_REMOVEDIR) < 0)
			return;
	}
}

void store_release(struct leases *leases, bool killed, bool rewritten)
{
	FOR_EACH(lease, leases) {
		if (lease->mark && !killed &&
		    backdate_run(lease->entry, lease->mark, rewritten) == 0)
			unlinkat(lease->entry, lease->mark, 0);
		remove_place(lease);
		fd_close(&lease->entry);
		fd_close(&lease->lock);
		free(lease->mark);
		free(lease->existing);
	}
	free(leases->items);
	*leases = (struct leases){ 0 };
}

/*
 * Cleaning
 */

/* It loses its name first, so that a kill cannot leave half of a cache for the next run. */
static int clean_entry(int shelf, const char *name)
{
	AUTO_FREE char *trash = xasprintf(TRASH_PREFIX "%" PRIu64, clock_read(CLOCK_REALTIME));
	AUTO_CLOSE int entry = fd_open_below(shelf, name, O_PATH | O_DIRECTORY);
	AUTO_CLOSE int lock = entry < 0 ? -1 : open_lock(entry);

	if (lock < 0 || flock(lock, LOCK_EX | LOCK_NB) < 0 ||
	    renameat(shelf, name, shelf, trash) < 0)
		return -1;
	fd_close(&lock);
	return erase_in(entry, CACHE_TREE) ?: erase_in(shelf, trash);
}

int store_clean(const struct plan *plan, struct cleaned *cleaned, struct error *error)
{
	if (!path_type("/", plan->shelf) && errno == ENOENT)
		return 0;

	AUTO_CLOSE int shelf = open_shelf(plan, error);
	AUTO_CLOSEDIR DIR *listing = shelf < 0 ? NULL : fd_opendir(shelf, ".");
	AUTO_STRV struct strv names = { 0 };

	if (!listing)
		return shelf < 0 ? -1 : error_set(error, errno, "cannot list %s", plan->shelf);
	for (const struct dirent *entry; (entry = fd_readdir(listing));)
		strv_add(&names, entry->d_name);
	FOR_EACH(name, &names) {
		AUTO_FREE char *path = path_join(plan->shelf, *name);
		uint64_t size = upkeep_measure(path);

		if (clean_entry(shelf, *name) == 0) {
			*cleaned = (struct cleaned){ cleaned->caches + 1, cleaned->bytes + size };
		} else if (errno == EWOULDBLOCK) {
			error_set(error, 0, "a running jar uses the cache %s, so that stays", path);
			error_remedy(error, "let it end, and run `belljar clean` again");
		} else {
			error_set(error, errno, "cannot delete the cache %s", path);
			error_remedy(error, "delete it yourself, in %s", plan->shelf);
		}
	}
	rmdir(plan->shelf);
	return error->what ? -1 : 0;
}
