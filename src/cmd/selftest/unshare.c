/* The lab's namespaces. */
#include "cmd/selftest/lab.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/capability.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/id-map.h"
#include "base/process.h"
#include "base/text.h"
#include "plan/caller.h"
#include "report/advice.h"

#define CAPABILITY(number) (UINT64_C(1) << (number))

static int refuse(struct error *error, enum jar_step step, const char *what)
{
	error_set(error, errno, "cannot %s for the selftest", what);
	remedy_add(error, step);
	return -1;
}

static int write_own_maps(const struct caller *caller)
{
	AUTO_FREE char *uid_map = xasprintf("%u %u 1\n", caller->uid, caller->uid);
	AUTO_FREE char *gid_map = xasprintf("%u %u 1\n", caller->gid, caller->gid);

	if (file_write(AT_FDCWD, "/proc/self/setgroups", "deny") < 0 ||
	    file_write(AT_FDCWD, "/proc/self/uid_map", uid_map) < 0)
		return -1;
	return file_write(AT_FDCWD, "/proc/self/gid_map", gid_map);
}

static int enter_as_user(const struct caller *caller, struct error *error)
{
	if (unshare(CLONE_NEWUSER) < 0)
		return refuse(error, STEP_NAMESPACES, "make a user namespace");
	return write_own_maps(caller) < 0 ? refuse(error, STEP_IDS, "write the id map") : 0;
}

/* Gives each id that this process's namespace has the same number in that of @proc. */
static int mirror_map(int proc, const char *name)
{
	AUTO_FREE char *path = xasprintf("/proc/self/%s", name);
	AUTO_FREE char *own = file_read(AT_FDCWD, path, 1 << 16);
	AUTO_BUF struct buf map = { 0 };

	for (char *rest = own; rest && *text_trim(rest);) {
		unsigned long fields[3];

		for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
			fields[i] = strtoul(rest, &rest, 10);
		if (!fields[2])
			break;
		buf_printf(&map, "%lu %lu %lu\n", fields[0], fields[0], fields[2]);
	}
	return own ? file_write(proc, name, buf_text(&map)) : -1;
}

/* Root must keep a second id to give the jar, and only a process outside can map that. */
static int enter_as_root(struct error *error)
{
	AUTO_CLOSE int proc = -1;
	AUTO_CLOSE int namespace = -1;
	pid_t founder = id_map_found_namespace(&proc, &namespace);

	if (founder < 0)
		return refuse(error, STEP_NAMESPACES, "make a user namespace");
	if (mirror_map(proc, "uid_map") < 0 || mirror_map(proc, "gid_map") < 0)
		refuse(error, STEP_IDS, "write the id map");
	else if (setns(namespace, CLONE_NEWUSER) < 0)
		refuse(error, STEP_NAMESPACES, "enter a user namespace");
	process_wait(founder);
	return error->what ? -1 : 0;
}

static uint64_t read_bounding_set(void)
{
	uint64_t set = 0;

	for (cap_value_t capability = 0; capability < cap_max_bits(); capability++)
		if (cap_get_bound(capability) > 0)
			set |= CAPABILITY(capability);
	return set;
}

static int limit_bounding_set(uint64_t set)
{
	for (cap_value_t capability = 0; capability < cap_max_bits(); capability++)
		if (!(set & CAPABILITY(capability)) && cap_drop_bound(capability) < 0)
			return -1;
	return 0;
}

static int gain_rights(const struct caller *caller, struct error *error)
{
	const uint64_t needed = CAPABILITY(CAP_SYS_ADMIN) | CAPABILITY(CAP_NET_ADMIN) |
				CAPABILITY(CAP_NET_BIND_SERVICE);
	/* It is what root gets at every exec. A new user namespace fills it up. */
	uint64_t bounds = read_bounding_set();

	if (!caller->shifted)
		return enter_as_user(caller, error);
	if ((bounds & needed) == needed)
		return 0;
	if (enter_as_root(error) < 0)
		return -1;
	return limit_bounding_set(bounds) < 0 ? refuse(error, STEP_IDS, "drop capabilities") : 0;
}

int unshare_lab(struct error *error)
{
	struct caller caller;

	if (caller_identify(&caller, error) < 0 || gain_rights(&caller, error) < 0)
		return -1;
	if (unshare(CLONE_NEWNET | CLONE_NEWNS) < 0)
		return refuse(error, STEP_UNSHARE, "make network and mount namespaces");
	return 0;
}
