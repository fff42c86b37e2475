#include "jar/builder/sources.h"

#include <errno.h>
#include <fcntl.h>

#include "base/fd.h"
#include "base/mount-api.h"
#include "base/path.h"
#include "jar/ids.h"

/* Most paths have one owner, so the last map is kept. */
struct mount_map {
	int namespace;
	uid_t uid;
	gid_t gid;
};

static unsigned int attributes_of(const struct mount *mount)
{
	/* A device that the user names has to work. */
	unsigned int attributes = path_below(mount->path, "/dev") ? ATTR_NOSUID : ATTR_PLAIN;

	return mount->kind == MOUNT_WRITE ? attributes : attributes | ATTR_READ_ONLY;
}

static int take_tree(const struct mount *mount, struct source *source)
{
	source->tree = mount_clone(AT_FDCWD, mount->text ?: mount->path);
	if (source->tree >= 0 && mount->kind != MOUNT_DEVICE &&
	    mount_restrict(source->tree, attributes_of(mount), true) < 0)
		fd_close(&source->tree);
	return source->tree < 0 ? -1 : 0;
}

static void take_mapped(const struct builder *builder, const struct mount *mount,
			struct mount_map *map)
{
	struct source *source = source_of(builder, mount);

	if (take_tree(mount, source) < 0)
		return;
	if (map->namespace < 0 || map->uid != mount->uid || map->gid != mount->gid) {
		fd_close(&map->namespace);
		*map = (struct mount_map){
			ids_open_mount_map(&builder->plan->caller, mount->uid, mount->gid),
			mount->uid,
			mount->gid,
		};
	}
	source->mapped = map->namespace >= 0 && mount_map_ids(source->tree, map->namespace) == 0;
}

static int make_folder(const struct mount *mount, struct error *error)
{
	AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);
	AUTO_CLOSE int made = fd_make_folders(root, mount->path, 0777);

	if (made >= 0)
		return 0;
	error_set(error, errno, "cannot make the folder %s", mount->path);
	return error_remedy(error, "give --write a path that you may write to");
}

static bool copy_was_asked(const struct builder *builder, const struct mount *mount)
{
	return mount->kind == MOUNT_THROWAWAY && mount->rank == RANK_WORKSPACE &&
	       builder->plan->settings->workspace_mode == WORKSPACE_COPY;
}

int sources_prepare(struct builder *builder, struct error *error)
{
	const struct plan *plan = builder->plan;
	struct mount_map map = { .namespace = -1 };

	builder->sources = xcalloc(plan->mounts.len, sizeof(*builder->sources));
	FOR_EACH(mount, &plan->mounts)
		source_of(builder, mount)->tree = -1;
	FOR_EACH(mount, &plan->mounts)
		if (mount->missing && make_folder(mount, error) < 0)
			return -1;
	FOR_EACH(mount, &plan->mounts)
		if (plan->caller.shifted && mount->as_owner && !copy_was_asked(builder, mount))
			take_mapped(builder, mount, &map);
	fd_close(&map.namespace);
	return 0;
}

bool sources_owned(const struct builder *builder, const struct mount *mount)
{
	const struct caller *caller = &builder->plan->caller;

	if (caller->shifted)
		return source_of(builder, mount)->mapped;
	return mount->uid == caller->uid && mount->gid == caller->gid;
}

static enum obstacle why_copy_throwaway(const struct builder *builder, const struct mount *mount)
{
	if (copy_was_asked(builder, mount) || !S_ISDIR(mount->mode))
		return OBSTACLE_CHOICE;
	if (builder->plan->caller.shifted && !sources_owned(builder, mount))
		return OBSTACLE_NO_ID_MAP;
	if (builder->plan->settings->workspace_mode == WORKSPACE_OVERLAY)
		return OBSTACLE_NONE;
	if (!sources_owned(builder, mount))
		return OBSTACLE_OWNER;
	if (builder->jar->listening == LISTENING_NONE)
		return OBSTACLE_NO_LISTENER;
	return OBSTACLE_NONE;
}

enum obstacle sources_why_copy(const struct builder *builder, const struct mount *mount)
{
	const mode_t open_to_all = S_IROTH | (mount->mode & S_IXUSR ? S_IXOTH : 0);

	if (mount->kind == MOUNT_THROWAWAY)
		return why_copy_throwaway(builder, mount);
	if (!builder->plan->caller.shifted || !mount->as_owner ||
	    !(S_ISDIR(mount->mode) || S_ISREG(mount->mode)))
		return OBSTACLE_NONE;
	if (mount->kind == MOUNT_WRITE && builder->plan->settings->io_uring == IO_URING_YES)
		return OBSTACLE_IO_URING;
	if (sources_owned(builder, mount))
		return OBSTACLE_NONE;
	if (mount->kind == MOUNT_WRITE)
		return OBSTACLE_NO_ID_MAP;
	if (mount->kind == MOUNT_READ && (mount->mode & open_to_all) != open_to_all)
		return OBSTACLE_PRIVATE;
	return OBSTACLE_NONE;
}

int sources_open(struct builder *builder, struct error *error)
{
	AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);

	if (root < 0 || mount_restrict(root, 0, true) < 0)
		return error_set(error, errno, "cannot make the jar's mounts private");
	FOR_EACH(mount, &builder->plan->mounts) {
		struct source *source = source_of(builder, mount);

		if (!mount_shows_host(mount) || source->tree >= 0 ||
		    sources_why_copy(builder, mount))
			continue;
		if (take_tree(mount, source) == 0 || mount->kind == MOUNT_THROWAWAY)
			continue;
		return error_set(error, errno, "cannot take %s into the jar (%s)", mount->path,
				 mount->why);
	}
	return 0;
}

bool sources_write_as_root(const struct builder *builder)
{
	FOR_EACH(mount, &builder->plan->mounts)
		if (mount->kind == MOUNT_WRITE && !sources_why_copy(builder, mount) &&
		    (source_of(builder, mount)->mapped || builder->plan->caller.jar_gid == 0))
			return true;
	return false;
}

void sources_close(struct builder *builder)
{
	for (size_t i = 0; builder->sources && i < builder->plan->mounts.len; i++)
		fd_close(&builder->sources[i].tree);
	free(TAKE(builder->sources));
}
