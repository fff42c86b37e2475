#include "jar/host/id-mapping.h"

#include <errno.h>
#include <fcntl.h>

#include "base/fd.h"
#include "base/id-map.h"
#include "base/mount-api.h"
#include "base/process.h"
#include "jar/host/disk.h"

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

static bool map_owner(struct owner_map *map, const struct caller *caller, const struct mount *mount,
		      int tree)
{
	if (map->namespace < 0 || map->owner.uid != mount->uid || map->owner.gid != mount->gid)
		open_owner_map(map, caller, (struct id_pair){ mount->uid, mount->gid });
	return map->namespace >= 0 && mount_map_ids(tree, map->namespace) == 0;
}

/* What cannot be taken here is left to the builder, and what cannot be mapped goes as it is. */
static int send_source(const struct jar *jar, const struct mount *mount, struct owner_map *map)
{
	AUTO_CLOSE int tree = jar_take_source(jar, mount);
	bool mapped = tree >= 0 && map_owner(map, &jar->plan->caller, mount, tree);

	if (jar->disk && mount->kind == MOUNT_WRITE &&
	    (!mapped || jar->plan->settings->io_uring == IO_URING_YES))
		disk_make(jar->disk);
	if (tree < 0)
		return 0;
	return channel_send_both(jar->channel, JAR_SOURCE, (int)(mount - jar->plan->mounts.items),
				 &mapped, sizeof(mapped), tree);
}

int id_mapping_serve(const struct jar *jar, int proc, struct error *error)
{
	const struct caller *caller = &jar->plan->caller;
	struct owner_map map = { .namespace = -1 };
	AUTO_STRV struct strv lacking = { 0 };

	if (caller_lacks_capabilities(&lacking))
		return error_set(error, EPERM, "cannot give the jar a user of its own");
	if (id_map_write(proc, (struct id_pair){ JAR_ID, JAR_ID },
			 (struct id_pair){ caller->jar_uid, caller->jar_gid }) < 0)
		return error_set(error, errno, "cannot write the jar's id map");

	int result = channel_send(jar->channel, JAR_SERVED, 0);

	FOR_EACH(mount, &jar->plan->mounts)
		if (result == 0 && mount->as_owner && !jar_must_copy(jar, mount))
			result = send_source(jar, mount, &map);
	fd_close(&map.namespace);
	/* If init has failed, its error still waits on the channel. */
	if (result < 0 && errno != EPIPE)
		return error_set(error, errno, "cannot hand an id-mapped path to the jar");
	return 0;
}
