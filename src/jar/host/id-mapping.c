#include "jar/host/id-mapping.h"

#include <errno.h>
#include <fcntl.h>

#include "base/fd.h"
#include "base/id-map.h"
#include "base/mount-api.h"
#include "base/process.h"

/* A user namespace that turns a path's owner into the jar's user. Most paths have one owner. */
struct owner_map {
	int namespace;
	struct id_pair owner;
};

static void open_owner_map(struct owner_map *map, const struct caller *caller, struct id_pair owner)
{
	AUTO_CLOSE int proc = -1;

	fd_close(&map->namespace);
	map->owner = owner;

	pid_t founder = id_map_found_namespace(&proc, &map->namespace);

	if (founder < 0)
		return;
	if (id_map_write(proc, owner, (struct id_pair){ caller->jar_uid, caller->jar_gid }) < 0)
		fd_close(&map->namespace);
	process_wait(founder);
}

static void take_mapped(const struct jar *jar, const struct mount *mount, struct owner_map *map)
{
	struct source *source = jar_source(jar, mount);

	if (jar_take_source(jar, mount) < 0)
		return;
	if (map->namespace < 0 || map->owner.uid != mount->uid || map->owner.gid != mount->gid)
		open_owner_map(map, &jar->plan->caller, (struct id_pair){ mount->uid, mount->gid });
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

int id_mapping_open_sources(struct jar *jar, struct error *error)
{
	const struct plan *plan = jar->plan;
	struct owner_map map = { .namespace = -1 };

	jar->sources = xcalloc(plan->mounts.len, sizeof(*jar->sources));
	FOR_EACH(mount, &plan->mounts)
		jar_source(jar, mount)->tree = -1;
	FOR_EACH(mount, &plan->mounts)
		if (mount->missing && make_folder(mount, error) < 0)
			return -1;
	FOR_EACH(mount, &plan->mounts)
		if (plan->caller.shifted && mount->as_owner && !jar_must_copy(jar, mount))
			take_mapped(jar, mount, &map);
	fd_close(&map.namespace);
	return 0;
}

void id_mapping_close_sources(struct jar *jar)
{
	for (size_t i = 0; jar->sources && i < jar->plan->mounts.len; i++)
		fd_close(&jar->sources[i].tree);
	free(TAKE(jar->sources));
}

int id_mapping_map_user(const struct caller *caller, int proc, struct error *error)
{
	if (id_map_write(proc, (struct id_pair){ JAR_ID, JAR_ID },
			 (struct id_pair){ caller->jar_uid, caller->jar_gid }) < 0)
		return error_set(error, errno, "cannot write the jar's id map");
	return 0;
}
