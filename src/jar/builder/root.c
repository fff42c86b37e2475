/* The builder's walk through the plan's mounts. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/libc.h"
#include "base/mount-api.h"
#include "base/path.h"
#include "base/text.h"
#include "jar/builder/layers.h"
#include "jar/builder/replace.h"
#include "plan/caches.h"

struct open_folder {
	char *path;
	int fd;
};

/* Shortens the trail to the folders that hold @path, and returns the innermost. */
static struct open_folder retreat_to(struct builder *builder, const char *path)
{
	for (; builder->trail.len; builder->trail.len--) {
		struct open_folder *last = &builder->trail.items[builder->trail.len - 1];

		if (path_below(path, last->path))
			return *last;
		free(last->path);
		fd_close(&last->fd);
	}
	return (struct open_folder){ .fd = builder->root };
}

static int open_proc(struct builder *builder, struct error *error)
{
	if (builder->proc >= 0)
		return fd_take(&builder->proc);
	builder->jar->step = STEP_PROC;
	return error_set(error, builder->proc_error, "cannot mount a fresh /proc");
}

/* The host's would list its network and devices, so an empty folder is the second choice. */
static int open_empty_view(struct builder *builder, const struct mount *mount, int cause,
			   struct error *error)
{
	jar_send_fallback(builder->jar, mount, (struct fallback){ FALLBACK_EMPTY_VIEW, cause });
	return layer_fresh(builder, mount, error);
}

static int open_sys(struct builder *builder, const struct mount *mount, struct error *error)
{
	AUTO_MESSAGE struct message sys = MESSAGE_INIT;

	if (channel_receive(builder->link, &sys) < 0)
		return errno == EPIPE ? -1 : error_set(error, errno, "cannot get /sys from init");
	return sys.fd >= 0 ? fd_take(&sys.fd) : open_empty_view(builder, mount, sys.value, error);
}

static int open_cgroup(struct builder *builder, const struct mount *mount, struct error *error)
{
	AUTO_FREE char *controllers = mount->text ? xstrdup(mount->text) : NULL;
	struct {
		const char **items;
		size_t len;
	} options = { 0 };

	for (char *rest = controllers; rest;) {
		*LIST_ADD(&options) = strsep(&rest, ",");
		*LIST_ADD(&options) = NULL;
	}
	*LIST_ADD(&options) = NULL;

	AUTO_FREE const char **flags = options.items;
	int tree = mount_new(controllers ? "cgroup" : "cgroup2", flags,
			     mount_attributes_like("/sys") | ATTR_READ_ONLY);

	return tree >= 0 ? tree : open_empty_view(builder, mount, errno, error);
}

static int open_pts(struct error *error)
{
	static const char *const options[] = { "ptmxmode", "0666", "mode", "0620", NULL };
	int tree = mount_new("devpts", options, ATTR_NOSUID | ATTR_NOEXEC);

	return tree < 0 ? error_set(error, errno, "cannot mount /dev/pts") : tree;
}

static int open_tree_for(struct builder *builder, const struct mount *mount, struct error *error)
{
	enum obstacle why_copy = sources_why_copy(builder, mount);

	if (why_copy)
		return layer_copy(builder, mount, why_copy, error);
	switch (mount->kind) {
	case MOUNT_READ:
		return layer_read(builder, mount, error);
	case MOUNT_WRITE:
	case MOUNT_DEVICE:
		return fd_take(&source_of(builder, mount)->tree);
	case MOUNT_THROWAWAY:
		return layer_throwaway(builder, mount, error);
	case MOUNT_CACHE:
		return layer_cache(builder, mount, error);
	case MOUNT_LASTING:
		return layer_lasting(builder, mount, error);
	case MOUNT_PROC:
		return open_proc(builder, error);
	case MOUNT_SYS:
		return open_sys(builder, mount, error);
	case MOUNT_CGROUP:
		return open_cgroup(builder, mount, error);
	case MOUNT_PTS:
		return open_pts(error);
	default:
		return layer_fresh(builder, mount, error);
	}
}

/* Makes the entry itself, or the place to mount it on, unless that is there already. */
static int make_node(int parent, const char *name, const struct mount *mount, bool lasts)
{
	int result;

	/* A cache still has an earlier run's, which another jar may be reading. */
	if (mount->kind == MOUNT_FILE && lasts)
		return file_put(parent, name, mount->text, mount->mode & ALLPERMS);
	if (mount->kind == MOUNT_LINK)
		result = symlinkat(mount->text, parent, name);
	else if (mount->kind == MOUNT_FILE)
		result = file_create(parent, name, mount->text, mount->mode & ALLPERMS);
	else if (S_ISDIR(mount->mode))
		result = mkdirat(parent, name,
				 mount->kind == MOUNT_FOLDER ? mount->mode & ALLPERMS : 0755);
	else
		result = mknodat(parent, name, S_IFREG | 0644, 0);
	return result < 0 && errno != EEXIST ? -1 : 0;
}

/* The builder keeps the result. */
static int open_parent(struct builder *builder, const char *path)
{
	AUTO_FREE char *parent = path_parent(path);
	struct open_folder nearest = retreat_to(builder, parent);
	const char *rest = path_below(parent, nearest.path ?: "/");

	if (!*rest)
		return nearest.fd;

	int fd = fd_make_folders(nearest.fd, rest, 0755);

	if (fd >= 0)
		*LIST_ADD(&builder->trail) = (struct open_folder){ TAKE(parent), fd };
	return fd;
}

static bool turns_read_only(const struct mount *mount)
{
	return mount->kind == MOUNT_HIDE || mount->kind == MOUNT_TEXT || mount->kind == MOUNT_SYS ||
	       mount->kind == MOUNT_CGROUP || mount->read_only;
}

static int cover(struct builder *builder, const struct mount *mount, int tree,
		 const struct override *override)
{
	const char *path = path_below(override->path, mount->path);

	if (!override->mode && override->make_place && mount->kind == MOUNT_WRITE)
		mknodat(tree, path, S_IFREG | 0644, 0);

	AUTO_CLOSE int place = fd_open_below(tree, path, O_PATH);

	/* What the builder cannot reach, the command cannot either. */
	if (place < 0)
		return !override->vital && (errno == ENOENT || errno == EACCES) ? 0 : -1;

	AUTO_CLOSE int layer = layer_cover(builder, override);

	if (layer < 0 || mount_attach(layer, place, "") < 0)
		return -1;
	if (!S_ISDIR(override->mode))
		return mount_restrict(layer, ATTR_READ_ONLY, false);
	if (mount->kind == MOUNT_READ)
		*LIST_ADD(&builder->unsealed) = fd_take(&layer);
	return 0;
}

static int add_covers(struct builder *builder, const struct mount *mount, int tree,
		      struct error *error)
{
	FOR_EACH(override, &builder->plan->overrides)
		if (replace_needs_cover(builder, mount, override) &&
		    cover(builder, mount, tree, override) < 0)
			return error_set(error, errno, "cannot cover %s in the jar (%s)",
					 override->path, override->why);
	return 0;
}

static int add(struct builder *builder, const struct mount *mount, struct error *error)
{
	const char *name = path_name(mount->path);
	bool lasts = caches_above(builder->plan, mount);
	int parent = open_parent(builder, mount->path);

	if (parent < 0 || (*name && make_node(parent, name, mount, lasts) < 0)) {
		error_set(error, errno, "cannot make %s in the jar (%s)", mount->path, mount->why);
		return lasts ? error_remedy(error, CACHE_IN_THE_WAY) : -1;
	}
	if (mount->kind >= MOUNT_FOLDER)
		return 0;

	AUTO_CLOSE int tree = open_tree_for(builder, mount, error);

	if (tree < 0)
		return -1;
	if (mount_attach(tree, parent, name) < 0)
		return error_set(error, errno, "cannot mount %s in the jar (%s)", mount->path,
				 mount->why);
	if (add_covers(builder, mount, tree, error) < 0)
		return -1;
	if (!*name) {
		/* The user asked for "/" itself, which now takes the place of ours. */
		builder->root = fd_take(&tree);
	} else if (turns_read_only(mount)) {
		*LIST_ADD(&builder->unsealed) = fd_take(&tree);
	}
	return 0;
}

/* Mounts the one tmpfs, enters it, and makes a mount of the folder that will be "/". */
int root_make_tmpfs(struct builder *builder, struct error *error)
{
	uint64_t limit = builder->plan->settings->tmpfs_size;
	AUTO_FREE char *size = limit ? xasprintf("%" PRIu64, limit) : xstrdup("50%");
	AUTO_CLOSE int tmpfs =
		mount_new("tmpfs", (const char *[]){ "size", size, NULL }, ATTR_PLAIN);

	umask(0);
	if (tmpfs < 0 || mount_attach(tmpfs, AT_FDCWD, BUILDER_TMPFS) < 0 ||
	    mkdir(BUILDER_ROOT, 0755) < 0 || fchdir(tmpfs) < 0)
		return error_set(error, errno, "cannot mount the jar's tmpfs");
	if (builder->disk >= 0 && (mkdir(BUILDER_DISK, 0755) < 0 ||
				   mount_attach(builder->disk, AT_FDCWD, BUILDER_DISK) < 0))
		return error_set(error, errno, "cannot mount %s", builder->jar->disk);
	builder_note_device(builder, tmpfs);
	builder->root = mount_clone(AT_FDCWD, BUILDER_ROOT);
	if (builder->root < 0 || mount_attach(builder->root, AT_FDCWD, BUILDER_ROOT) < 0)
		return error_set(error, errno, "cannot mount the jar's root");
	*LIST_ADD(&builder->unsealed) = builder->root;
	return 0;
}

int root_add_mounts(struct builder *builder, struct error *error)
{
	FOR_EACH(mount, &builder->plan->mounts)
		if (add(builder, mount, error) < 0)
			return -1;
	return 0;
}

int root_seal(struct builder *builder, struct error *error)
{
	FOR_EACH(tree, &builder->unsealed)
		if (mount_restrict(*tree, ATTR_READ_ONLY, false) < 0)
			return error_set(error, errno, "cannot make the jar's root read-only");
	return 0;
}
