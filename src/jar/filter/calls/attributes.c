/* The calls that change a file's mode, owner, times or attributes, which Landlock does not guard.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "jar/filter/calls/traps.h"
#include "plan/caches.h"

#define SET_ID (S_ISUID | S_ISGID)

/* Which argument holds each, counted from 1; or 0. */
struct shape {
	int dir, path, flags, mode;
};

/* clang-format off */
static const struct shape shapes[] = {
	[TRAP_CHMOD] = { 0, 1, 0, 2 },     [TRAP_FCHMOD] = { 1, 0, 0, 2 },
	[TRAP_FCHMODAT] = { 1, 2, 0, 3 },  [TRAP_FCHMODAT2] = { 1, 2, 4, 3 },
	[TRAP_FCHOWNAT] = { 1, 2, 5 },     [TRAP_FUTIMESAT] = { 1, 2 },
	[TRAP_UTIMENSAT] = { 1, 2, 4 },    [TRAP_BY_PATH] = { 0, 1 },
	[TRAP_BY_LINK] = { 0, 1 },         [TRAP_BY_FD] = { 1 },
};
/* clang-format on */

static uint64_t argument(const struct trap *trap, int number)
{
	return number ? trap->arguments[number - 1] : 0;
}

static bool is_writable(const struct plan *plan, const char *path)
{
	const char *rest = path_below(path, plan->folder);
	const struct mount *holder = rest ? NULL : mounts_holder(&plan->mounts, path);

	/* Pipes and sockets have no path. */
	if (*path != '/' || (rest && *rest) || caches_hold(plan, path))
		return true;
	if (holder && holder->kind == MOUNT_WRITE)
		return !holder->moves;
	return holder && (holder->kind == MOUNT_SHARED || holder->kind == MOUNT_PTS) &&
	       *path_below(path, holder->path);
}

static int64_t judge_opening(const struct trap *trap)
{
	struct open_how how;

	if (call_read(&trap->call, trap->arguments[2], &how, sizeof(how)) < 0)
		return trap_failure();

	uint64_t mode = how.flags & (O_WRONLY | O_RDWR);

	if ((how.flags & O_TRUNC) && mode != O_WRONLY && mode != O_RDWR)
		return -EACCES;
	return (how.mode & SET_ID) && geteuid() == 0 ? -EPERM : CALL_GOES_ON;
}

int64_t attributes_handle(const struct traps *traps, const struct trap *trap)
{
	if (trap->name == TRAP_OPENAT2)
		return judge_opening(trap);

	const struct shape *shape = &shapes[trap->name];
	uint64_t at = argument(trap, shape->path);
	bool follows =
		trap->name != TRAP_BY_LINK && !(argument(trap, shape->flags) & AT_SYMLINK_NOFOLLOW);
	AUTO_FREE char *path = at ? call_read_text(&trap->call, at) : xstrdup("");
	AUTO_FREE char *real = NULL;
	AUTO_CLOSE int fd = !path ? -1
				  : trap_open(trap, shape->dir ? (int)trap->arguments[0] : AT_FDCWD,
					      path, follows ? 0 : O_NOFOLLOW, &real);
	/* Only a test makes a tree so deep that its paths cannot be told. */
	bool too_deep = fd >= 0 && !real && errno == ENAMETOOLONG;
	struct stat st;

	if ((!real && !too_deep) || fstat(fd, &st) < 0)
		return trap_failure();
	/* Such a program would be root's, and /tmp is everybody's. */
	if ((argument(trap, shape->mode) & SET_ID) && st.st_uid == 0 && !S_ISDIR(st.st_mode))
		return -EPERM;
	/* Its time is what gives it away. */
	if (S_ISSOCK(st.st_mode) && real && *real == '/' && unix_is_older(traps, &st))
		return -EPERM;
	/* As in `touch /dev/null`, which anybody may do. */
	if (S_ISCHR(st.st_mode) && trap->name == TRAP_UTIMENSAT && !trap->arguments[2])
		return CALL_GOES_ON;
	return too_deep || !st.st_nlink || is_writable(traps->plan, real) ? CALL_GOES_ON : -EROFS;
}
