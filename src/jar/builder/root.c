#include "jar/builder/root.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/mount-api.h"
#include "base/path.h"
#include "base/text.h"
#include "jar/builder/layers.h"
#include "jar/builder/sources.h"
#include "jar/builder/stand-ins.h"

/* Any folder of the host's will do to hold the tmpfs until the old root goes. */
#define STAGE "/dev"

struct folder {
	char *path;
	int fd;
};

struct site {
	int stage, root;
	size_t next; /* the mount at which a pause came */
	/* Open folders on the way to the last entry. The list is sorted, so the next is near. */
	struct {
		struct folder *items;
		size_t len;
	} trail;
	/* Mounts that turn read-only once all that lies in them has been made. */
	struct {
		int *items;
		size_t len;
	} unsealed;
};

/* Shortens the trail to the folders that hold @path, and returns the innermost. */
static struct folder retreat_to(struct site *site, const char *path)
{
	for (; site->trail.len; site->trail.len--) {
		struct folder *last = &site->trail.items[site->trail.len - 1];

		if (path_below(path, last->path))
			return *last;
		free(last->path);
		fd_close(&last->fd);
	}
	return (struct folder){ .fd = site->root };
}

void root_leave_site(struct builder *builder)
{
	AUTO_FREE struct site *site = TAKE(builder->site);

	if (!site)
		return;
	FOR_EACH(tree, &site->unsealed)
		fd_close(tree);
	free(site->unsealed.items);
	retreat_to(site, "/");
	free(site->trail.items);
	fd_close(&site->root);
	fd_close(&site->stage);
}

/* A user namespace may mount proc and sysfs only with the access times that the host's have. */
static unsigned int kernel_attributes(const char *path)
{
	unsigned int attributes = ATTR_PLAIN | ATTR_NOEXEC;
	struct statvfs fs;

	if (statvfs(path, &fs) < 0)
		return attributes;
	if (fs.f_flag & ST_NODIRATIME)
		attributes |= ATTR_NODIRATIME;
	if (fs.f_flag & ST_NOATIME)
		return attributes | ATTR_NOATIME;
	return fs.f_flag & ST_RELATIME ? attributes : attributes | ATTR_STRICTATIME;
}

static int open_view(const char *type, const char *const *options)
{
	return mount_new(type, options, kernel_attributes("/sys") | ATTR_READ_ONLY);
}

/* If @tree is -1, the builder decides what errno means for the run. */
static int offer(const struct jar *jar, enum jar_message type, int tree, struct error *error)
{
	if (channel_send_fd(jar->channel, type, errno, tree) < 0)
		return error_set(error, errno, "lost the supervisor");
	return 0;
}

int root_offer_proc(struct jar *jar, struct error *error)
{
	if (jar->plan->settings->proc == PROC_FRESH)
		jar->proc = mount_new("proc", NULL, kernel_attributes("/proc"));
	return offer(jar, JAR_PROC, jar->proc, error);
}

int root_offer_sys(struct jar *jar, struct error *error)
{
	AUTO_CLOSE int sys = open_view("sysfs", NULL);

	return offer(jar, JAR_SYS, sys, error);
}

static int open_proc(struct builder *builder, struct error *error)
{
	if (builder->proc.fd >= 0)
		return fd_take(&builder->proc.fd);
	builder->jar->step = STEP_PROC;
	return error_set(error, builder->proc.value, "cannot mount a fresh /proc");
}

/* The host's would list its network and devices, so an empty folder is the second choice. */
static int open_empty_view(struct builder *builder, const struct mount *mount, int cause,
			   struct error *error)
{
	builder_note_fallback(builder,
			      (struct fallback){ FALLBACK_EMPTY_VIEW, cause, mount->path });
	return layer_fresh(builder, mount, error);
}

static int open_sys(struct builder *builder, const struct mount *mount, struct error *error)
{
	AUTO_MESSAGE struct message sys = MESSAGE_INIT;

	if (builder_await(builder, JAR_SYS, &sys, error) < 0)
		return -1;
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
	int tree = setns(builder->init, CLONE_NEWCGROUP) < 0
			   ? -1
			   : open_view(controllers ? "cgroup" : "cgroup2", flags);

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

	if (why_copy || source_of(builder, mount)->copied)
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
static int make_node(int parent, const char *name, const struct mount *mount)
{
	int result;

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
static int open_parent(struct site *site, const char *path)
{
	AUTO_FREE char *parent = path_parent(path);
	struct folder nearest = retreat_to(site, parent);
	const char *rest = path_below(parent, nearest.path ?: "/");

	if (!*rest)
		return nearest.fd;

	int fd = fd_make_folders(nearest.fd, rest, 0755);

	if (fd >= 0)
		*LIST_ADD(&site->trail) = (struct folder){ TAKE(parent), fd };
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
		*LIST_ADD(&builder->site->unsealed) = fd_take(&layer);
	return 0;
}

static int add_covers(struct builder *builder, const struct mount *mount, int tree,
		      struct error *error)
{
	FOR_EACH(override, &builder->plan->overrides)
		if (stand_in_needs_cover(builder, mount, override) &&
		    cover(builder, mount, tree, override) < 0)
			return error_set(error, errno, "cannot cover %s in the jar (%s)",
					 override->path, override->why);
	return 0;
}

static int add(struct builder *builder, const struct mount *mount, struct error *error)
{
	struct site *site = builder->site;
	const char *name = path_name(mount->path);
	int parent = open_parent(site, mount->path);

	if (parent < 0 || (*name && make_node(parent, name, mount) < 0))
		return error_set(error, errno, "cannot make %s in the jar (%s)", mount->path,
				 mount->why);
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
		fd_close(&site->root);
		site->root = fd_take(&tree);
	} else if (turns_read_only(mount)) {
		*LIST_ADD(&site->unsealed) = fd_take(&tree);
	}
	return 0;
}

/* Mounts the one tmpfs, and makes a mount of the folder that will be "/". */
static int open_site(struct builder *builder, struct error *error)
{
	uint64_t limit = builder->plan->settings->tmpfs_size;
	AUTO_FREE char *size = limit ? xasprintf("%" PRIu64, limit) : xstrdup("50%");
	struct site *site = builder->site = xcalloc(1, sizeof(*site));

	/* The visitor may be killed in any call, and the supervisor then closes both. */
	site->stage = site->root = -1;
	site->stage = mount_new("tmpfs", (const char *[]){ "size", size, NULL }, ATTR_PLAIN);
	if (site->stage < 0 || mount_attach(site->stage, AT_FDCWD, STAGE) < 0 ||
	    mkdirat(site->stage, "root", 0755) < 0)
		return error_set(error, errno, "cannot mount the jar's tmpfs");
	builder_note_device(builder, site->stage);
	site->root = mount_clone(site->stage, "root");
	if (site->root < 0 || mount_attach(site->root, site->stage, "root") < 0)
		return error_set(error, errno, "cannot mount the jar's root");

	int again = fcntl(site->root, F_DUPFD_CLOEXEC, 0);

	if (again < 0)
		return error_set(error, errno, "cannot keep hold of the jar's root");
	*LIST_ADD(&site->unsealed) = again;
	return 0;
}

static int seal(const struct site *site, struct error *error)
{
	FOR_EACH(tree, &site->unsealed)
		if (mount_restrict(*tree, ATTR_READ_ONLY, false) < 0)
			return error_set(error, errno, "cannot make the jar's root read-only");
	return 0;
}

int root_build(struct builder *builder, struct error *error)
{
	const struct mounts *mounts = &builder->plan->mounts;

	umask(0);
	if (!builder->site && open_site(builder, error) < 0)
		return -1;

	struct site *site = builder->site;

	if (fchdir(site->stage) < 0)
		return error_set(error, errno, "cannot enter the jar's tmpfs");
	for (builder->paused = false; site->next < mounts->len; site->next++)
		if (builder->cancelled || add(builder, &mounts->items[site->next], error) < 0)
			return builder->paused ? 0 : -1;
	return seal(site, error);
}

int root_of(const struct builder *builder)
{
	return builder->site->root;
}

int root_enter(struct jar *jar, int root, struct error *error)
{
	umask(022);
	if (fchdir(root) < 0 || mount_pivot() < 0)
		return error_set(error, errno, "cannot change to the jar's root");
	if (chdir(jar->plan->cwd) == 0)
		return 0;
	error_set(error, errno, "cannot enter %s in the jar", jar->plan->cwd);
	return error_remedy(error,
			    "start in a folder that the jar shows: `belljar explain` lists them");
}
