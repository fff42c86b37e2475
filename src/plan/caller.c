#include "plan/caller.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/capability.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "config/address.h"
#include "config/host.h"

/* No distribution hands this id out, so it owns no file and no process, unlike `nobody`. */
#define SPARE_ID 65529
#define OVERFLOW_ID 65534

/* An id of the caller's user namespace for the jar, or 0 if it has none but @own. */
static id_t spare_id(const char *map_path, id_t own, id_t wanted)
{
	AUTO_FREE char *map = file_read(AT_FDCWD, map_path, 1 << 16);
	unsigned long best = 0;

	/* A kernel without user namespaces has every id. */
	if (!map && errno == ENOENT)
		return wanted;

	for (char *rest = map; rest && *text_trim(rest);) {
		unsigned long first = strtoul(rest, &rest, 10);
		unsigned long outside = strtoul(rest, &rest, 10);
		unsigned long count = strtoul(rest, &rest, 10);

		if (!count)
			break;

		unsigned long id = MAX(first, MIN(first + count - 1, wanted));

		if (id != own && outside + (id - first) != 0 && best != wanted)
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

bool caller_has_jar_names(void)
{
	struct utsname system;

	return uname(&system) == 0 && streq(system.nodename, JAR_HOSTNAME) &&
	       streq(system.domainname, JAR_DOMAINNAME);
}

static int try_naming(const void *unused)
{
	(void)unused;
	/* The set-up will meet that refusal too, and explain it. */
	if (unshare(CLONE_NEWUSER | CLONE_NEWUTS) < 0)
		return 0;
	return sethostname("", 0) ?: setdomainname("", 0);
}

void caller_keep_name(struct caller *caller)
{
	struct utsname system;
	struct host host;

	if (uname(&system) < 0)
		return;
	if (host_parse(&host, system.nodename, strlen(system.nodename)) &&
	    host.family == AF_UNSPEC && !host_is_loopback(&host))
		memcpy(caller->kept_name, host.text, strlen(host.text));
	/* Podman's random name may be all digits: too large for an address, so it is looked up. */
	else if (!system.nodename[strspn(system.nodename, "0123456789")])
		memcpy(caller->kept_name, system.nodename, sizeof(caller->kept_name));
}

/*
 * Podman's filter allows the namespaces, but not the calls that name them. The plan has to know,
 * as the name that stays must resolve in the jar.
 */
void caller_find_kept_name(struct caller *caller)
{
	if (prctl(PR_GET_SECCOMP) <= 0 || caller_has_jar_names())
		return;

	pid_t child = process_call(try_naming, NULL);

	if (child < 0 || process_result(child) == 0)
		return;
	caller->naming_error = errno;
	caller_keep_name(caller);
}

void caller_keep_ids(struct caller *caller)
{
	caller->shifted = false;
	caller->jar_uid = caller->uid;
	caller->jar_gid = caller->gid;
}

void caller_prefer_nobody(struct caller *caller)
{
	caller->jar_uid = spare_id("/proc/self/uid_map", caller->uid, OVERFLOW_ID);
	caller->jar_gid = spare_id("/proc/self/gid_map", caller->gid, OVERFLOW_ID);
}

bool caller_can(int number)
{
	cap_t held = cap_get_proc();
	cap_flag_value_t value = CAP_CLEAR;

	cap_get_flag(held, number, CAP_EFFECTIVE, &value);
	cap_free(held);
	return value == CAP_SET;
}

bool caller_administers(void)
{
	return caller_can(CAP_SYS_ADMIN) && caller_can(CAP_NET_ADMIN) &&
	       caller_can(CAP_NET_BIND_SERVICE);
}

bool caller_lacks_capabilities(struct strv *names)
{
	if (!caller_can(CAP_SETUID))
		strv_add(names, "SETUID");
	if (!caller_can(CAP_SETGID))
		strv_add(names, "SETGID");
	/* Without it, what the jar's user keeps private could not be carried out. */
	if (!caller_can(CAP_DAC_OVERRIDE))
		strv_add(names, "DAC_OVERRIDE");
	return names->len;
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

bool caller_is_in_filter_jar(void)
{
	return prctl(ASK_FILTER_JAR, ASK_IF_THERE, 0, 0, 0) == 0;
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
	if (access("/proc/self/status", F_OK) < 0) {
		error_set(error, 0, "/proc is not mounted");
		return error_remedy(error, "mount -t proc proc /proc, then run `belljar doctor`");
	}

	bool host_root = is_host_root(caller->uid);

	if (caller->uid != 0 && !host_root)
		return 0;

	uid_t uid = spare_id("/proc/self/uid_map", caller->uid, SPARE_ID);
	gid_t gid = spare_id("/proc/self/gid_map", caller->gid, SPARE_ID);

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
