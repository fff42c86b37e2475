/*
 * Unix sockets. Landlock guards abstract ones only from Linux 6.12 and the others from 7.1, and it
 * cannot tell an agent's socket in the shared /tmp from a test's own.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/fd.h"
#include "base/landlock.h"
#include "base/path.h"
#include "base/text.h"
#include "jar/filter/calls/traps.h"
#include "plan/caches.h"
#include "plan/filter/fit.h"
#include "watch/control/control.h"

/* Whether a socket that was bound as @bound is, or may be, the one with that name or file. */
static bool may_be(const char *bound, const char *name, const struct stat *file)
{
	struct stat st;

	if (!file)
		return streq(bound, name);
	if (*bound == '@' || !streq(path_name(bound), path_name(name)))
		return false;
	/* Only the process that bound it could follow such a path. */
	return *bound != '/' || text_after(bound, "/proc/") ||
	       (stat(bound, &st) == 0 && st.st_dev == file->st_dev && st.st_ino == file->st_ino);
}

/* One that is not listed is stale, or belongs to another network namespace. */
static int64_t judge_server(struct traps *traps, const char *name, const struct stat *file)
{
	FILE *table = fopen("/proc/self/net/unix", "re");
	int64_t result = -ECONNREFUSED;
	char line[256];

	while (table && result != -EACCES && fgets(line, sizeof(line), table)) {
		const char *bound;
		ino_t socket = arguments_unix_server(line, &bound);

		if (socket && may_be(bound, name, file))
			result = traps_hold(traps, socket) ? CALL_GOES_ON : -EACCES;
	}
	if (table)
		fclose(table);
	return result;
}

bool unix_is_older(const struct traps *traps, const struct stat *file)
{
	const struct timespec *made = &file->st_mtim, *began = &traps->began;

	return made->tv_sec != began->tv_sec ? made->tv_sec < began->tv_sec
					     : made->tv_nsec < began->tv_nsec;
}

static int64_t judge_file(struct traps *traps, const struct trap *trap, const char *path)
{
	const struct plan *plan = traps->plan;
	AUTO_FREE char *real = NULL;
	AUTO_CLOSE int fd = trap_open(trap, AT_FDCWD, path, 0, &real);
	struct stat st;

	if (!real || fstat(fd, &st) < 0)
		return trap_failure();
	if (!S_ISSOCK(st.st_mode))
		return -ECONNREFUSED;
	if (path_below(real, plan->folder))
		return unix_is_older(traps, &st) ? -EACCES : CALL_GOES_ON;

	const struct mount *holder = mounts_holder(&plan->mounts, real);

	if ((holder && holder->kind == MOUNT_SHARED) || caches_hold(plan, real))
		return unix_is_older(traps, &st) ? -EACCES : judge_server(traps, real, &st);
	return holder && fit_opens_sockets(holder) && !overrides_find(&plan->overrides, real)
		       ? CALL_GOES_ON
		       : -EACCES;
}

/* There is no such file, and each jar needs a socket of its own behind that name. */
static int64_t connect_control(struct traps *traps, struct trap *trap)
{
	int ours = trap_pair_socket(trap);

	if (ours < 0)
		return -errno;
	watcher_adopt_control(traps->watcher, ours, trap_process(trap));
	return 0;
}

int64_t unix_handle(struct traps *traps, struct trap *trap, const void *address, size_t len)
{
	struct unix_name name;

	if (!arguments_unix_name(&name, address, len))
		return -EINVAL;
	if (trap->name == TRAP_CONNECT && streq(name.text, CONTROL_PATH))
		return connect_control(traps, trap);
	if (name.is_path)
		return judge_file(traps, trap, name.text);
	if (!*name.text || landlock_version() >= LANDLOCK_SCOPES)
		return CALL_GOES_ON;
	return judge_server(traps, name.text, NULL);
}
