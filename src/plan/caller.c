#include "plan/caller.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

/* No distribution hands this id out, so it owns no file and no process, unlike `nobody`. */
#define SPARE_ID 65529
#define OVERFLOW_ID 65534

/* An id of the caller's user namespace for the jar, or 0 if it has none but @own. */
static id_t spare_id(const char *map_path, id_t own)
{
	AUTO_FREE char *map = file_read(AT_FDCWD, map_path, 1 << 16);
	unsigned long best = 0;

	for (char *rest = map; rest && *text_trim(rest);) {
		unsigned long first = strtoul(rest, &rest, 10);
		unsigned long outside = strtoul(rest, &rest, 10);
		unsigned long count = strtoul(rest, &rest, 10);

		if (!count)
			break;

		unsigned long id = MAX(first, MIN(first + count - 1, SPARE_ID));

		if (id != own && outside + (id - first) != 0 && best != SPARE_ID)
			best = id;
	}
	return best;
}

/* Whatever number a user namespace gives it, host root is who owns the files of /proc. */
static bool is_host_root(uid_t uid)
{
	struct stat st;

	if (stat("/proc/version", &st) < 0)
		return uid == 0;
	/* An unmapped owner looks like `nobody`, so ask for a file that only root may read. */
	return st.st_uid == uid && (uid != OVERFLOW_ID || access("/proc/vmallocinfo", R_OK) == 0);
}

unsigned int caller_depth(void)
{
	uint64_t depth = 0;

	text_to_number(getenv("BELLJAR") ?: "", 1000, &depth);
	return depth;
}

bool caller_has_jar_listener(void)
{
	return syscall(SYS_renameat2, -1, NULL, -1, NULL, ASK_FOR_JAR) == 0;
}

int caller_identify(struct caller *caller, struct error *error)
{
	*caller = (struct caller){ .uid = geteuid(), .gid = getegid(), .depth = caller_depth() };
	caller->jar_uid = caller->uid;
	caller->jar_gid = caller->gid;

	if (getuid() != caller->uid || getgid() != caller->gid) {
		error_set(error, 0, "refusing to run set-uid or set-gid");
		return error_remedy(error, "belljar needs no privilege: chmod ug-s its file");
	}
	if (access("/proc/self/uid_map", F_OK) < 0) {
		error_set(error, 0, "/proc is not mounted, or the kernel has no user namespaces");
		return error_remedy(error, "mount -t proc proc /proc, then run `belljar doctor`");
	}

	bool host_root = is_host_root(caller->uid);

	if (caller->uid != 0 && !host_root)
		return 0;

	uid_t uid = spare_id("/proc/self/uid_map", caller->uid);
	gid_t gid = spare_id("/proc/self/gid_map", caller->gid);

	if (uid && gid) {
		caller->shifted = true;
		caller->jar_uid = uid;
		caller->jar_gid = gid;
	} else if (host_root) {
		error_set(
			error, 0,
			"this user namespace has host root as its only user, so the command would keep root's file rights");
		return error_remedy(
			error,
			"run belljar outside `unshare -Ur`, or enter that as an ordinary user");
	}
	return 0;
}
