#include "plan/seal-choice.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/id-map.h"
#include "base/landlock.h"
#include "base/mount-api.h"
#include "base/process.h"
#include "base/text.h"

/* In new user, mount and pid namespaces: one of each kind of call that hosts are known to refuse.
 */
static int try_set_up(const struct plan *plan)
{
	const struct caller *caller = &plan->caller;

	/* Root's map is the supervisor's to write. */
	if (!caller->shifted && id_map_write_own((struct id_pair){ JAR_ID, JAR_ID },
						 (struct id_pair){ caller->uid, caller->gid }) < 0)
		return -1;
	if (plan->settings->proc == PROC_FRESH &&
	    mount_new("proc", NULL, mount_attributes_like("/proc")) < 0)
		return -1;

	int host = open("/", O_PATH | O_CLOEXEC), root = mount_new("tmpfs", NULL, ATTR_PLAIN);

	if (root < 0 || mount_restrict(host, 0, true) < 0 || mount_attach(root, host, "") < 0 ||
	    fchdir(root) < 0 || mount_pivot() < 0)
		return -1;
	return unshare(CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP);
}

/* A passing shortage is no refusal, and must not weaken a run. */
static bool host_refuses_namespaces(const struct plan *plan)
{
	AUTO_STRV struct strv lacks = { 0 };

	if (plan->caller.shifted && caller_lacks_capabilities(&lacks))
		return true;

	pid_t child = process_clone(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID, NULL);

	if (child == 0)
		_exit(try_set_up(plan) < 0 ? errno : 0);
	return process_result(child) < 0 &&
	       (errno == EPERM || errno == EACCES || errno == ENOSPC || errno == EUSERS ||
		errno == EINVAL || errno == ENOSYS || errno == EROFS);
}

static int refuse_setting(const char *setting, const char *reason, struct error *error)
{
	error_set(error, 0, "the filter seal cannot honour %s: %s", setting, reason);
	return error_remedy(error, "pass --%.*s '' to do without, or run with --seal namespaces",
			    (int)strcspn(setting, " "), setting);
}

static int check_settings(const struct settings *settings, struct error *error)
{
	if (settings->workspace_mode == WORKSPACE_OVERLAY)
		return refuse_setting("workspace-mode overlay", "it can mount nothing", error);
	if (settings->tmpfs_size)
		return refuse_setting("tmpfs-size", "the jar's files lie on the host's disk",
				      error);
	if (settings->io_uring == IO_URING_YES)
		return refuse_setting("io-uring yes", "a ring sends packets behind its back",
				      error);
	if (settings->proc == PROC_FRESH && settings_name(settings, "proc"))
		return refuse_setting("proc fresh", "it has no pid namespace", error);
	return 0;
}

static int check_landlock(struct error *error)
{
	int version = landlock_version();

	if (version >= LANDLOCK_MOVES)
		return 0;
	if (version > 0)
		error_set(error, 0, "this kernel's Landlock is too old for the filter seal");
	else
		error_set(error, errno, "the filter seal needs Landlock");
	return error_remedy(
		error,
		"use Linux 5.19 or later with landlock among its lsm= modules, and a container engine that lets the landlock calls through\n"
		"or, where the host allows them, pass --seal namespaces");
}

/* Without mounts, root's jar cannot have a user of its own, so it takes one that passwd knows. */
static void choose_user(struct caller *caller)
{
	AUTO_STRV struct strv lacks = { 0 };

	if (caller->shifted && (caller_lacks_capabilities(&lacks) || !caller_can(CAP_CHOWN)))
		caller_keep_ids(caller);
	else if (caller->shifted)
		caller_prefer_nobody(caller);
}

int seal_choose(struct plan *plan, struct error *error)
{
	const struct settings *settings = plan->settings;

	plan->seal = settings->seal;
	if (caller_is_in_filter_jar()) {
		plan->seal = SEAL_FILTER;
		if (settings->seal == SEAL_NAMESPACES && settings_name(settings, "seal")) {
			error_set(error, 0, "a jar under the filter seal can hold no namespaces");
			return error_remedy(error, "pass --seal auto");
		}
	} else if (plan->seal == SEAL_AUTO) {
		plan->seal = host_refuses_namespaces(plan) ? SEAL_FILTER : SEAL_NAMESPACES;
	}
	plan->has_seal = true;
	plan->shares_pids = plan->seal == SEAL_FILTER || settings->proc == PROC_HOST;
	if (plan->seal == SEAL_NAMESPACES)
		return 0;
	choose_user(&plan->caller);
	return check_settings(settings, error) ?: check_landlock(error);
}

bool seal_auto_would_help(const struct plan *plan)
{
	return plan->seal == SEAL_NAMESPACES && landlock_version() >= LANDLOCK_MOVES &&
	       !caller_has_jar_listener() && host_refuses_namespaces(plan);
}

const char *seal_name(const struct plan *plan)
{
	return plan->has_seal ? setting_find("seal")->choices[plan->seal] : NULL;
}
