#include "proxy/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <signal.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/mount-api.h"
#include "base/process.h"
#include "proxy/allowed-calls.h"

static int become_jar_user(const struct caller *caller)
{
	if (!caller->shifted || getuid() == caller->jar_uid)
		return 0;
	if (getgroups(0, NULL) != 0 && setgroups(0, NULL) < 0)
		return -1;
	if (setresgid(caller->jar_gid, caller->jar_gid, caller->jar_gid) < 0)
		return -1;
	return setresuid(caller->jar_uid, caller->jar_uid, caller->jar_uid);
}

/* Root needs no user namespace for it, and the host may refuse one to the jar's user. */
static int unshare_mounts(const struct caller *caller)
{
	AUTO_FREE char *uid_map = xasprintf("%u %u 1\n", caller->jar_uid, caller->jar_uid);
	AUTO_FREE char *gid_map = xasprintf("%u %u 1\n", caller->jar_gid, caller->jar_gid);

	if (unshare(CLONE_NEWNS) == 0)
		return 0;
	/* A change of ids gives our files in /proc to root, until we are dumpable again. */
	if (become_jar_user(caller) < 0 || prctl(PR_SET_DUMPABLE, 1, 0, 0, 0) < 0 ||
	    unshare(CLONE_NEWUSER | CLONE_NEWNS) < 0 ||
	    file_write(AT_FDCWD, "/proc/self/setgroups", "deny") < 0 ||
	    file_write(AT_FDCWD, "/proc/self/uid_map", uid_map) < 0)
		return -1;
	return file_write(AT_FDCWD, "/proc/self/gid_map", gid_map);
}

static int show_folder(int root, const char *path)
{
	AUTO_CLOSE int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (folder < 0)
		return errno == ENOENT || errno == EACCES ? 0 : -1;

	AUTO_CLOSE int tree = mount_clone(folder, ".");
	AUTO_CLOSE int place = tree < 0 ? -1 : fd_make_folders(root, path + 1, 0755);

	if (place < 0 || mount_restrict(tree, ATTR_PLAIN | ATTR_NOEXEC | ATTR_READ_ONLY, true) < 0)
		return -1;
	return mount_attach(tree, place, "");
}

static int enter_empty_root(const struct strv *folders)
{
	static const char *const options[] = { "mode",	    "755", "size", "128m",
					       "nr_inodes", "512", NULL };
	AUTO_CLOSE int host = open("/", O_PATH | O_CLOEXEC);
	AUTO_CLOSE int root = mount_new("tmpfs", options, ATTR_PLAIN | ATTR_NOEXEC);

	umask(0);
	/* The host's mounts are made private first, or it would get ours. */
	if (host < 0 || root < 0 || mount_restrict(host, 0, true) < 0 ||
	    mount_attach(root, host, "") < 0 || mkdirat(root, "etc", 0777) < 0 ||
	    mkdirat(root, "var", 0755) < 0 || symlinkat("/run", root, "var/run") < 0)
		return -1;
	FOR_EACH(folder, folders)
		if (show_folder(root, *folder) < 0)
			return -1;
	return fchdir(root) < 0 ? -1 : mount_pivot();
}

static int drop_rights(const struct caller *caller)
{
	/* Root may lack the right to. The filter allows no exec, to which alone this set matters.
	 */
	for (cap_value_t capability = 0; cap_drop_bound(capability) == 0;)
		capability++;
	if (become_jar_user(caller) < 0)
		return -1;

	cap_t none = cap_init();
	int result = none ? cap_set_proc(none) : -1;

	cap_free(none);
	if (result < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return -1;
	return prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
}

int doors_confine(const struct caller *caller, pid_t supervisor, const struct strv *folders,
		  struct error *error)
{
	if (getenv("LD_LIBRARY_PATH"))
		process_forget_caller();
	if (unshare_mounts(caller) < 0 || enter_empty_root(folders) < 0)
		return error_set(error, errno, "cannot hide the host's files from " PROXY_NAME);
	if (drop_rights(caller) < 0)
		return error_set(error, errno, "cannot take the caller's rights from " PROXY_NAME);
	/* A change of ids clears this, and the supervisor may have died before it is set. */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != supervisor)
		return error_set(error, ESRCH, "cannot tie " PROXY_NAME " to belljar");
	if (doors_filter_install() < 0)
		return error_set(error, errno, "cannot install the seccomp filter of " PROXY_NAME);
	return 0;
}
