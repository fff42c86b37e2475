#include "jar/builder/layers.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/libc.h"
#include "base/mount-api.h"
#include "base/text.h"
#include "jar/builder/foreign-ids.h"
#include "jar/builder/replace.h"

/* A cache is copied for every run, used or not, so only a small one is. */
#define CACHE_COPY_ENTRIES 4000
#define CACHE_COPY_BYTES (128 << 20)

static int number_of(const struct builder *builder, const struct mount *mount)
{
	return (int)(mount - builder->plan->mounts.items);
}

/* The path of @name in the mount's slot. No text of the user's gets into a mount option. */
static char *slot_path(const struct builder *builder, const struct mount *mount, const char *name)
{
	bool on_disk = mount->kind == MOUNT_WRITE && builder->disk >= 0;

	return xasprintf("%s%d%s", on_disk ? BUILDER_DISK "/" : "", number_of(builder, mount),
			 name);
}

static int open_slot(const struct builder *builder, const struct mount *mount, const char *suffix)
{
	AUTO_FREE char *name = slot_path(builder, mount, suffix);

	return mkdir(name, 0755) < 0 ? -1 : open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* Hands the slot to the supervisor. Returns -1 and sets errno on failure. */
static int announce(const struct builder *builder, enum tree_kind kind, const struct mount *mount,
		    int slot)
{
	return channel_send_both(builder->jar->channel, JAR_TREE_MADE, number_of(builder, mount),
				 &kind, sizeof(kind), slot);
}

static void note_fallback(struct builder *builder, enum fallback_kind kind,
			  const struct mount *mount, enum obstacle why)
{
	jar_send_fallback(builder->jar, mount, (struct fallback){ kind, .obstacle = why });
}

static int checked(int tree, const struct mount *mount, struct error *error)
{
	return tree < 0 ? error_set(error, errno, "cannot prepare %s", mount->path) : tree;
}

static int empty_workspace(struct builder *builder, const struct mount *mount)
{
	AUTO_CLOSE int slot = open_slot(builder, mount, "");

	if (slot < 0 || mkdirat(slot, JAR_TREE, 0755) < 0 ||
	    announce(builder, TREE_EMPTY, mount, slot) < 0)
		return -1;
	return mount_clone(slot, JAR_TREE);
}

int layer_fresh(struct builder *builder, const struct mount *mount, struct error *error)
{
	if (plan_is_workspace(builder->plan, mount))
		return checked(empty_workspace(builder, mount), mount, error);

	AUTO_FREE char *name = slot_path(builder, mount, "-fresh");
	int made = S_ISDIR(mount->mode)
			   ? mkdir(name, mount->kind == MOUNT_HIDE ? 0755 : mount->mode & ALLPERMS)
			   : file_create(AT_FDCWD, name, mount->text ?: "", 0644);

	return checked(made < 0 ? -1 : mount_clone(AT_FDCWD, name), mount, error);
}

int layer_cover(const struct builder *builder, const struct override *override)
{
	AUTO_FREE char *name = xasprintf("cover-%td", override - builder->plan->overrides.items);
	int made = S_ISDIR(override->mode)
			   ? mkdir(name, 0755)
			   : file_create(AT_FDCWD, name, override->text ?: "", 0644);

	return made < 0 ? -1 : mount_clone(AT_FDCWD, name);
}

/* @layer may be opened O_PATH. */
static int write_overrides(const struct builder *builder, const struct mount *mount, int layer,
			   int lower)
{
	if (!replace_is_wanted(builder->plan, mount))
		return 0;

	AUTO_CLOSE int folder = openat(layer, ".", O_RDONLY | O_CLOEXEC);

	return folder < 0 ? -1 : replace_in_layer(builder->plan, mount, folder, lower);
}

static int write_stamp(int folder, const struct mount *mount)
{
	AUTO_FREE char *now = xasprintf("%" PRIu64 "\n", clock_read(CLOCK_REALTIME));

	if (unlinkat(folder, mount->stamp, 0) < 0 && errno != ENOENT)
		return -1;
	return file_create(folder, mount->stamp, now, 0644);
}

static int open_copy(const struct builder *builder, const struct mount *mount)
{
	AUTO_FREE char *path = slot_path(builder, mount, "-copy/" JAR_TREE);
	AUTO_CLOSE int tree = mount_clone(AT_FDCWD, path);

	if (tree < 0 || write_overrides(builder, mount, tree, -1) < 0 ||
	    (mount->stamp && write_stamp(tree, mount) < 0))
		return -1;
	if (mount->kind == MOUNT_READ && mount_restrict(tree, ATTR_READ_ONLY, false) < 0)
		return -1;
	return fd_take(&tree);
}

int layer_copy(struct builder *builder, const struct mount *mount, enum obstacle why,
	       struct error *error)
{
	if (why != OBSTACLE_CHOICE && mount->kind == MOUNT_THROWAWAY &&
	    mount->rank == RANK_WORKSPACE &&
	    builder->plan->settings->workspace_mode == WORKSPACE_OVERLAY) {
		error_set(error, 0, "cannot overlay %s: %s", mount->path, obstacle_describe(why));
		return error_remedy(error, "pass --workspace-mode copy, or leave the mode at auto");
	}
	if (why != OBSTACLE_CHOICE)
		note_fallback(builder,
			      mount->kind == MOUNT_WRITE ? FALLBACK_WRITTEN_BACK : FALLBACK_COPIED,
			      mount, why);
	if (mount->kind == MOUNT_WRITE && builder->disk < 0)
		note_fallback(builder, FALLBACK_IN_MEMORY, mount, OBSTACLE_NO_DISK);

	AUTO_CLOSE int slot = open_slot(builder, mount, "-copy");

	/* To read the host's files takes the caller's rights. */
	if (slot < 0 || announce(builder, TREE_COPY, mount, slot) < 0)
		return checked(-1, mount, error);
	if (jar_await(builder->jar, JAR_SERVED, error) < 0)
		return -1;
	source_of(builder, mount)->copied = true;
	return checked(open_copy(builder, mount), mount, error);
}

/* Makes the slot of an overlay, and moves the host's tree there as its lower layer. */
static int prepare_overlay(const struct builder *builder, const struct mount *mount)
{
	AUTO_CLOSE int lower = fd_take(&source_of(builder, mount)->tree);
	AUTO_CLOSE int slot = open_slot(builder, mount, "");
	struct stat st;

	if (slot < 0 || fstat(lower, &st) < 0 || mkdirat(slot, "lower", 0700) < 0 ||
	    mkdirat(slot, JAR_TREE, st.st_mode & ALLPERMS) < 0 ||
	    mount_attach(lower, slot, "lower") < 0)
		return -1;
	/* An overlay's top has the mode and times of its upper layer. mkdir() drops set-gid. */
	if ((st.st_mode & S_ISGID) && fchmodat(slot, JAR_TREE, st.st_mode & ALLPERMS, 0) < 0 &&
	    errno != EPERM)
		return -1;
	if (utimensat(slot, JAR_TREE, (struct timespec[]){ st.st_atim, st.st_mtim }, 0) < 0)
		return -1;
	return fd_take(&slot);
}

static int open_in_slot(int slot, const char *name)
{
	return openat(slot, name, O_PATH | O_CLOEXEC);
}

static int fill_upper(const struct builder *builder, const struct mount *mount, int slot)
{
	bool foreign = mount->kind == MOUNT_CACHE && !sources_owned(builder, mount);

	if (!foreign && !mount->stamp && !replace_is_wanted(builder->plan, mount))
		return 0;

	AUTO_CLOSE int upper = open_in_slot(slot, JAR_TREE);
	AUTO_CLOSE int lower = open_in_slot(slot, "lower");

	if (upper < 0 || lower < 0 || write_overrides(builder, mount, upper, lower) < 0 ||
	    (mount->stamp && write_stamp(upper, mount) < 0))
		return -1;
	return foreign ? foreign_ids_outline(upper, lower) : 0;
}

static int mount_layers(const struct builder *builder, const struct mount *mount)
{
	AUTO_FREE char *lower = slot_path(builder, mount, "/lower");
	AUTO_FREE char *upper = slot_path(builder, mount, "/" JAR_TREE);
	AUTO_FREE char *work = slot_path(builder, mount, "/work");
	AUTO_FREE char *both = xasprintf("%s:%s", upper, lower);
	const char *const read_only[] = { "lowerdir", both, "userxattr", NULL, NULL };
	const char *const writable[] = {
		"lowerdir", lower, "upperdir",	upper, "workdir", work,
		"xino",	    "on",  "userxattr", NULL,  NULL,
	};

	if (mount->kind == MOUNT_READ)
		return mount_new("overlay", read_only, ATTR_PLAIN | ATTR_READ_ONLY);
	return mkdir(work, 0700) < 0 ? -1 : mount_new("overlay", writable, ATTR_PLAIN);
}

/* Returns the overlay, or -1 and the reason. */
static int open_overlay(struct builder *builder, const struct mount *mount, int slot,
			enum obstacle *why)
{
	AUTO_FREE char *lower = slot_path(builder, mount, "/lower");

	/* An overlay would show what lies under such a mount, in place of the mount. */
	*why = OBSTACLE_MOUNT_BELOW;
	if (mount_has_children(lower))
		return -1;
	*why = OBSTACLE_UPPER_LAYER;
	if (fill_upper(builder, mount, slot) < 0)
		return -1;

	int overlay = mount_layers(builder, mount);

	*why = errno == EINVAL ? OBSTACLE_STACKED : OBSTACLE_NO_OVERLAY;
	source_of(builder, mount)->overlaid = overlay >= 0;
	if (overlay >= 0)
		builder_note_device(builder, overlay);
	return overlay;
}

static int open_mirror(const struct builder *builder, const struct mount *mount, int slot,
		       int lower)
{
	AUTO_CLOSE int folder = fd_make_folders(slot, "mirror", 0755);

	if (folder < 0 || replace_in_mirror(builder->plan, mount, folder, lower) < 0)
		return -1;

	AUTO_CLOSE int tree = mount_clone(slot, "mirror");

	source_of(builder, mount)->mirrored = true;
	return tree < 0 || mount_restrict(tree, ATTR_READ_ONLY, false) < 0 ? -1 : fd_take(&tree);
}

int layer_read(struct builder *builder, const struct mount *mount, struct error *error)
{
	enum obstacle why;

	/* What the user names stays as live as a mount is, with its sockets open. */
	if ((mount->rank == RANK_USER && !streq(mount->path, "/etc")) ||
	    !replace_is_wanted(builder->plan, mount))
		return fd_take(&source_of(builder, mount)->tree);

	AUTO_CLOSE int slot = prepare_overlay(builder, mount);
	int overlay = slot < 0 ? -1 : open_overlay(builder, mount, slot, &why);

	if (slot < 0 || overlay >= 0)
		return checked(overlay, mount, error);

	AUTO_CLOSE int lower = open_in_slot(slot, "lower");

	if (lower >= 0 && replace_needs_layer(builder->plan, mount, lower))
		return checked(open_mirror(builder, mount, slot, lower), mount, error);
	return checked(lower < 0 ? -1 : mount_clone(slot, "lower"), mount, error);
}

/* Before Linux 6.6. An overlay needs them to delete a folder of the host's, or make it again. */
static bool lacks_attributes(int slot)
{
	return fgetxattr(slot, "user.probe", NULL, 0) < 0 && errno == EOPNOTSUPP;
}

/* Why `auto` takes a copy though an overlay could be had. */
static enum obstacle why_no_overlay(const struct builder *builder, const struct mount *mount,
				    int slot)
{
	AUTO_FREE char *lower = slot_path(builder, mount, "/lower");

	if (builder->plan->settings->workspace_mode == WORKSPACE_OVERLAY)
		return OBSTACLE_NONE;
	if (lacks_attributes(slot))
		return OBSTACLE_NO_ATTRIBUTES;
	return foreign_ids_find(lower, &builder->plan->caller);
}

int layer_throwaway(struct builder *builder, const struct mount *mount, struct error *error)
{
	if (source_of(builder, mount)->tree < 0)
		return layer_copy(builder, mount, OBSTACLE_NO_CLONE, error);

	AUTO_CLOSE int slot = prepare_overlay(builder, mount);

	if (slot < 0)
		return checked(-1, mount, error);

	enum obstacle why = why_no_overlay(builder, mount, slot);

	if (why)
		return layer_copy(builder, mount, why, error);

	AUTO_CLOSE int overlay = open_overlay(builder, mount, slot, &why);

	if (overlay < 0)
		return layer_copy(builder, mount, why, error);
	if (plan_is_workspace(builder->plan, mount) &&
	    announce(builder, TREE_OVERLAY, mount, slot) < 0)
		return checked(-1, mount, error);
	return fd_take(&overlay);
}

static bool is_small(int slot)
{
	AUTO_STRV struct strv paths = { 0 };
	struct statfs fs = { 0 };
	uint64_t size = 0;

	fstatfs(slot, &fs);
	strv_add(&paths, "lower");
	for (size_t i = 0; i < paths.len; i++) {
		struct stat st = { 0 };

		fstatat(slot, paths.items[i], &st, AT_SYMLINK_NOFOLLOW);
		size += st.st_blocks * 512;

		AUTO_CLOSEDIR DIR *listing =
			S_ISDIR(st.st_mode) ? fd_opendir(slot, paths.items[i]) : NULL;

		for (const struct dirent *entry; listing && (entry = fd_readdir(listing));)
			strv_printf(&paths, "%s/%s", paths.items[i], entry->d_name);
		if (paths.len > CACHE_COPY_ENTRIES ||
		    size > MIN(CACHE_COPY_BYTES, fs.f_bavail * fs.f_bsize / 8))
			return false;
	}
	return true;
}

/* Without its stamp, a cache would pass off results from outside as this run's. */
static int open_poor_cache(struct builder *builder, const struct mount *mount, int slot, bool empty,
			   enum obstacle why, struct error *error)
{
	note_fallback(builder, empty ? FALLBACK_EMPTY_CACHE : FALLBACK_READ_ONLY_CACHE, mount, why);
	return empty ? layer_fresh(builder, mount, error)
		     : checked(mount_clone(slot, "lower"), mount, error);
}

int layer_cache(struct builder *builder, const struct mount *mount, struct error *error)
{
	AUTO_CLOSE int slot = prepare_overlay(builder, mount);
	enum obstacle why;

	if (slot < 0)
		return checked(-1, mount, error);
	if (!sources_owned(builder, mount) && faccessat(slot, "lower", R_OK | X_OK, 0) < 0)
		return open_poor_cache(builder, mount, slot, true, OBSTACLE_UNREADABLE, error);

	bool hampered = lacks_attributes(slot);

	if (hampered && is_small(slot))
		return layer_copy(builder, mount, OBSTACLE_NO_ATTRIBUTES, error);

	int overlay = open_overlay(builder, mount, slot, &why);

	if (overlay < 0)
		return open_poor_cache(builder, mount, slot, mount->stamp, why, error);
	if (hampered)
		note_fallback(builder, FALLBACK_FIXED_FOLDERS, mount, OBSTACLE_NO_ATTRIBUTES);
	return overlay;
}

int layer_lasting(struct builder *builder, const struct mount *mount, struct error *error)
{
	if (!builder->plan->asked.throw_away)
		return fd_take(&source_of(builder, mount)->tree);

	AUTO_CLOSE int slot = prepare_overlay(builder, mount);
	enum obstacle why;

	if (slot < 0)
		return checked(-1, mount, error);

	int overlay = open_overlay(builder, mount, slot, &why);

	return overlay < 0 ? open_poor_cache(builder, mount, slot, true, why, error) : overlay;
}
