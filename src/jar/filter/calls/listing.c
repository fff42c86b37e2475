/*
 * Programs open the root folder, and each folder above their own. Landlock cannot allow that
 * without allowing it for every folder, so it is init that keeps the names in the others from the
 * command.
 */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "jar/filter/calls/traps.h"
#include "plan/caches.h"

static char *find_folder(pid_t pid, int fd)
{
	AUTO_FREE char *link = process_descriptor_path(pid, fd);

	return fd_readlink(AT_FDCWD, link);
}

static bool is_kept(const struct plan *plan, const char *path)
{
	FOR_EACH(fd, &plan->kept_fds) {
		AUTO_FREE char *kept = find_folder(getpid(), *fd);

		if (kept && path_below(path, kept))
			return true;
	}
	return false;
}

static bool is_listed(const struct plan *plan, const char *path)
{
	if (path_below(path, plan->folder) || streq(path, "/dev") || caches_hold(plan, path))
		return true;

	const struct mount *holder = mounts_holder(&plan->mounts, path);

	if (holder && holder->kind != MOUNT_SCRATCH && holder->kind != MOUNT_HIDE &&
	    holder->kind != MOUNT_LASTING)
		return !overrides_find(&plan->overrides, path);

	bool is_private = (holder && holder->kind == MOUNT_HIDE) ||
			  (plan->host_home && path_below(path, plan->host_home));

	if (path_below(plan->folder, path) && !is_private)
		return true;
	return is_kept(plan, path);
}

int64_t listing_handle(const struct traps *traps, const struct trap *trap)
{
	AUTO_FREE char *path = find_folder((pid_t)trap->call.notice.pid, (int)trap->arguments[0]);

	/* Only a test makes a tree so deep that its paths cannot be told. */
	if (!path && errno != ENAMETOOLONG)
		return errno == ENOENT ? -EBADF : trap_failure();
	return !path || *path != '/' || is_listed(traps->plan, path) ? CALL_GOES_ON : -EACCES;
}
