#include "plan/mounts.h"

#include <errno.h>
#include <fcntl.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"

static void mount_clear(struct mount *mount)
{
	free(mount->path);
	free(mount->text);
	free(mount->why);
}

void mounts_clear(struct mounts *mounts)
{
	FOR_EACH(mount, mounts)
		mount_clear(mount);
	free(mounts->items);
	*mounts = (struct mounts){ 0 };
}

struct mount *mounts_add(struct mounts *mounts, enum mount_kind kind, enum mount_rank rank,
			 const char *path, const char *why)
{
	const struct mount fresh = {
		.kind = kind,
		.rank = rank,
		.path = xstrdup(path),
		.why = xstrdup(why),
		.mode = kind == MOUNT_TEXT || kind == MOUNT_FILE ? S_IFREG | 0644 : S_IFDIR | 0755,
	};
	struct mount *mount = LIST_ADD(mounts);

	*mount = fresh;
	return mount;
}

static void add_route(struct mounts *mounts, const struct strv *route)
{
	FOR_EACH(path, route) {
		char *target = fd_readlink(AT_FDCWD, *path);

		mounts_add(mounts, target ? MOUNT_LINK : MOUNT_FOLDER, RANK_ROUTE, *path,
			   "leads to a path that is shown")
			->text = target;
	}
}

char *mounts_add_route(struct mounts *mounts, const char *path)
{
	AUTO_STRV struct strv route = { 0 };
	char *real = path_resolve(path, &route);

	if (real)
		add_route(mounts, &route);
	return real;
}

struct mount *mounts_add_host(struct mounts *mounts, enum mount_kind kind, enum mount_rank rank,
			      const char *path, const char *why)
{
	struct stat st;

	if (stat(path, &st) < 0)
		return NULL;

	AUTO_FREE char *real =
		kind == MOUNT_HIDE ? path_resolve(path, NULL) : mounts_add_route(mounts, path);

	if (!real)
		return NULL;

	struct mount *mount = mounts_add(mounts, kind, rank, real, why);

	mount->mode = st.st_mode;
	mount->uid = st.st_uid;
	mount->gid = st.st_gid;
	mount->as_owner = rank != RANK_SYSTEM && mount_shows_host(mount);
	return mount;
}

void mounts_remove(struct mounts *mounts, struct mount *mount)
{
	mount_clear(mount);
	memmove(mount, mount + 1, (mounts->items + --mounts->len - mount) * sizeof(*mount));
}

static bool is_real(const struct mount *mount)
{
	return mount->kind < MOUNT_FOLDER;
}

bool mount_shows_host(const struct mount *mount)
{
	return mount->kind <= MOUNT_DEVICE;
}

static bool is_kernel_made(const struct mount *mount)
{
	return mount->kind >= MOUNT_PROC && mount->kind <= MOUNT_PTS;
}

/* By path. Of entries for one path, the one that wins comes first. */
static int compare(const void *left, const void *right)
{
	const struct mount *a = left, *b = right;
	int order = path_compare(a->path, b->path);

	if (order)
		return order;
	/* A cover has nothing to add where the jar's own entry hides the host's already. */
	if ((a->kind == MOUNT_HIDE) != (b->kind == MOUNT_HIDE) && is_real(a) && is_real(b))
		return a->kind == MOUNT_HIDE ? 1 : -1;
	if (a->rank != b->rank)
		return a->rank > b->rank ? -1 : 1;
	if (is_real(a) != is_real(b))
		return is_real(a) ? -1 : 1;
	/* Grants add up: writable beats read-only. */
	return (int)b->kind - (int)a->kind ?: strcmp(a->why, b->why);
}

/* What belljar adds by itself gives way to a cover above it; what the user names does not. */
static bool is_hidden(const struct mounts *mounts, const struct mount *mount)
{
	bool copies_host = mount->kind == MOUNT_FILE && mount->rank == RANK_TOOL;

	if (!mount_shows_host(mount) && !copies_host)
		return false;
	FOR_EACH(cover, mounts) {
		if (cover->kind != MOUNT_HIDE || cover->rank == RANK_JAR ||
		    cover->rank < mount->rank)
			continue;

		const char *rest = path_below(mount->path, cover->path);

		if (rest && (!*rest || mount->rank <= RANK_SYSTEM))
			return true;
	}
	return false;
}

/* Whether @mount has anything to add to @holder, the real mount around it, or NULL. */
static bool is_needed(const struct mount *mount, const struct mount *holder)
{
	bool filled = holder && (mount_shows_host(holder) || is_kernel_made(holder));

	if (mount->kind == MOUNT_HIDE)
		return filled && (mount->rank > RANK_TOOL || holder->rank < RANK_USER);
	if (!filled)
		return true;
	if (!is_real(mount))
		return false;
	if (mount->rank > RANK_SYSTEM ||
	    (mount->as_owner && !holder->as_owner && !(mount->mode & S_IROTH)))
		return true;
	/* It takes a layer of its own, for the generated files. */
	if (streq(mount->path, "/etc"))
		return true;
	if (mount->kind == MOUNT_CACHE)
		return holder->kind == MOUNT_READ;
	if (mount->kind == MOUNT_SCRATCH)
		return holder->rank <= RANK_SYSTEM;
	/* A workspace of "/" is copied, and the system is too large to be copied with it. */
	return mount->rank == RANK_SYSTEM && holder->kind == MOUNT_THROWAWAY &&
	       streq(holder->path, "/");
}

void mounts_settle(struct mounts *mounts)
{
	struct mounts settled = { 0 };
	AUTO_FREE bool *kept = xcalloc(mounts->len, sizeof(*kept));
	const char *last = "";

	if (mounts->len)
		qsort(mounts->items, mounts->len, sizeof(*mounts->items), compare);
	FOR_EACH(mount, mounts) {
		if (streq(mount->path, last) || is_hidden(mounts, mount))
			continue;

		const struct mount *holder = mounts_holder(&settled, mount->path);

		/* Where the host has a real folder in place of one of our links, that wins. */
		if (settled.len && settled.items[settled.len - 1].kind == MOUNT_LINK &&
		    path_below(mount->path, last))
			settled.items[settled.len - 1].kind = MOUNT_FOLDER;

		if (!is_needed(mount, holder))
			continue;
		if (mount->kind == MOUNT_SCRATCH && mount->rank != RANK_WORKSPACE &&
		    !mount->stays && holder && holder->kind == MOUNT_SCRATCH &&
		    holder->rank != RANK_WORKSPACE)
			mount->kind = MOUNT_FOLDER;
		*LIST_ADD(&settled) = *mount;
		kept[mount - mounts->items] = true;
		last = mount->path;
	}
	FOR_EACH(mount, mounts)
		if (!kept[mount - mounts->items])
			mount_clear(mount);
	free(mounts->items);
	*mounts = settled;
}

const struct mount *mounts_holder(const struct mounts *mounts, const char *path)
{
	const struct mount *holder = NULL;

	FOR_EACH(mount, mounts)
		if (is_real(mount) && path_below(path, mount->path) &&
		    (!holder || strlen(mount->path) > strlen(holder->path)))
			holder = mount;
	return holder;
}

static int compare_path(const void *path, const void *mount)
{
	return path_compare(path, ((const struct mount *)mount)->path);
}

static const struct mount *find(const struct mounts *mounts, const char *path)
{
	return bsearch(path, mounts->items, mounts->len, sizeof(*mounts->items), compare_path);
}

bool mounts_covers(const struct mounts *mounts, const char *path)
{
	const struct mount *mount = find(mounts, path);

	return mount && is_real(mount);
}

bool mounts_show(const struct mounts *mounts, const char *path)
{
	const struct mount *mount = find(mounts, path) ?: mounts_holder(mounts, path);

	return mount && (mount_shows_host(mount) || mount->rank == RANK_ROUTE);
}

const char *mount_kind_name(enum mount_kind kind)
{
	static const char *const names[] = {
		[MOUNT_READ] = "read",		 [MOUNT_WRITE] = "write",
		[MOUNT_THROWAWAY] = "throwaway", [MOUNT_CACHE] = "cache",
		[MOUNT_DEVICE] = "device",	 [MOUNT_SCRATCH] = "fresh",
		[MOUNT_HIDE] = "hide",		 [MOUNT_TEXT] = "generated",
		[MOUNT_PROC] = "proc",		 [MOUNT_SYS] = "sysfs",
		[MOUNT_CGROUP] = "cgroup",	 [MOUNT_PTS] = "devpts",
		[MOUNT_FOLDER] = "folder",	 [MOUNT_FILE] = "file",
		[MOUNT_LINK] = "link",		 [MOUNT_SHARED] = "shared",
		[MOUNT_LASTING] = "lasting",
	};

	return names[kind];
}
