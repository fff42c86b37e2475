#include "jar/host/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/random.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/erase.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "jar/protocol.h"

#define ZFS_MAGIC 0x2fc12fc1

/* These keep owners, modes, links and times as tmpfs does. */
static bool is_disk(const char *folder)
{
	static const uint32_t types[] = { EXT4_SUPER_MAGIC,	 XFS_SUPER_MAGIC,
					  BTRFS_SUPER_MAGIC,	 F2FS_SUPER_MAGIC,
					  OVERLAYFS_SUPER_MAGIC, ZFS_MAGIC };
	struct statfs fs;

	if (statfs(folder, &fs) < 0 || (fs.f_flags & (ST_RDONLY | ST_NOEXEC)))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if ((uint32_t)fs.f_type == types[i])
			return true;
	return false;
}

/* Root goes there by name, so no other user may be able to replace any part of that name. */
static bool is_roots_own(const char *folder)
{
	AUTO_FREE char *path = xstrdup(folder);
	struct stat st;

	while (lstat(path, &st) == 0 && S_ISDIR(st.st_mode) && st.st_uid == 0 &&
	       (!(st.st_mode & (S_IWGRP | S_IWOTH)) || (st.st_mode & S_ISVTX))) {
		AUTO_FREE char *below = path;

		path = path_parent(below);
		if (streq(below, "/"))
			return true;
	}
	return false;
}

static bool may_copy_a_write_path(const struct plan *plan)
{
	FOR_EACH(mount, &plan->mounts)
		if (mount->kind == MOUNT_WRITE && mount->as_owner && !mount->moves &&
		    plan->caller.shifted)
			return true;
	return false;
}

char *disk_choose(const struct plan *plan)
{
	const char *const places[] = { getenv("TMPDIR"), "/var/tmp", "/tmp" };
	uint64_t name;

	if (!may_copy_a_write_path(plan) || getrandom(&name, sizeof(name), 0) < 0)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		AUTO_FREE char *real = places[i] ? realpath(places[i], NULL) : NULL;

		/* In a place that the jar shows, the copy might be copied into itself. */
		if (real && is_disk(real) && is_roots_own(real) &&
		    !mounts_show(&plan->mounts, real))
			return xasprintf("%s/belljar-%016" PRIx64, real, name);
	}
	return NULL;
}

void disk_make(const char *path)
{
	AUTO_CLOSE int own =
		mkdir(path, 0700) < 0 ? -1 : open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);

	/* The copy must inherit neither a group nor an access list. */
	if (own < 0 || fchmod(own, 0700) < 0 ||
	    (fremovexattr(own, "system.posix_acl_default") < 0 && errno != ENODATA &&
	     errno != EOPNOTSUPP))
		return;

	AUTO_FREE char *top = path_parent(JAR_DISK_SLOTS);
	mode_t mask = umask(0);

	if (mkdirat(own, top, 0777) == 0)
		mkdirat(own, JAR_DISK_SLOTS, 0777);
	umask(mask);
}

int disk_remove(const char *path, const struct caller *caller, struct error *error)
{
	if (!path)
		return 0;

	AUTO_FREE char *slots = path_join(path, JAR_DISK_SLOTS);
	AUTO_FREE char *above = path_parent(slots);

	if (erase_folder(AT_FDCWD, above, caller->jar_uid) == 0 &&
	    (rmdir(path) == 0 || errno == ENOENT))
		return 0;
	error_set(error, errno, "cannot delete the copy of a write path");
	return error_remedy(error, "delete it yourself: rm -r %s", path);
}
