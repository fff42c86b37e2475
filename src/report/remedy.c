/* Why a host refuses a step of the set-up, and what its user can do about that. */
#include "report/advice.h"

#include <errno.h>
#include <string.h>

#include "config/address.h"

/* What means the same to a shell, to AppArmor's patterns and to a reader. */
#define PLAIN_PATH "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._+-"
#define PLAIN_PATH_MAX 200 /* it becomes part of a file's name */
#define USUAL_PATH "/usr/local/bin/belljar"
#define LOAD_PROFILE "sudo apparmor_parser --replace " APPARMOR_FOLDER "%s"

/* What a container puts in a jar's way. */
enum barrier {
	BARRIER_FILTER,
	BARRIER_APPARMOR,
	BARRIER_SELINUX,
	BARRIERS
};

struct remedy {
	const struct host_policy *host;
	struct strv lines; /* the cause, and the cure unless that is to lift a barrier */
	bool lift[BARRIERS];
	bool blames_proc, has_profile;
};

/* clang-format off */
#define SECURITY_OPTIONS { "--security-opt seccomp=unconfined", "--security-opt apparmor=unconfined", "--security-opt label=disable" }

/* One sentence asks for all changes: its start, the barriers' words, the capabilities, its end. */
static const struct runtime_words {
	const char *start, *separator, *end;
	const char *lift[BARRIERS];
	struct {
		const char *start, *prefix, *separator, *end;
	} capabilities;
	const char *unmask;
} runtimes[] = {
	[RUNTIME_NONE] = {
		"give belljar ", ", and ", "",
		{ "no seccomp filter (a container takes --security-opt seccomp=unconfined; a systemd unit must leave out RestrictNamespaces= and SystemCallFilter=)",
		  "the AppArmor rules `userns, capability, mount, umount, pivot_root,` or a start from outside that profile",
		  "what `ausearch -m avc -ts recent` says it was denied (a container takes --security-opt label=disable)" },
		{ "", "CAP_", " ", " (in runc's process.capabilities, or a systemd unit's CapabilityBoundingSet=)" },
		"uncover it: runc's config.json must leave out maskedPaths and readonlyPaths, and a systemd unit ProtectKernelTunables= and ProtectKernelLogs=",
	},
	[RUNTIME_DOCKER] = {
		"start the Docker container with ", " ", "", SECURITY_OPTIONS, { "", "--cap-add ", " ", "" },
		"uncover it: add --security-opt systempaths=unconfined to the Docker container",
	},
	[RUNTIME_PODMAN] = {
		"start the Podman container with ", " ", "", SECURITY_OPTIONS, { "", "--cap-add ", " ", "" },
		"uncover it: add --security-opt unmask=ALL to the Podman container",
	},
	[RUNTIME_KUBERNETES] = {
		"give the container this in Kubernetes: securityContext: {", ", ", "}",
		{ "seccompProfile: {type: Unconfined}", "appArmorProfile: {type: Unconfined}", "seLinuxOptions: {type: spc_t}" },
		{ "capabilities: {add: [", "", ", ", "]}" },
		"uncover it: give the container `securityContext: {procMount: Unmasked}` and its pod `hostUsers: false`",
	},
};
/* clang-format on */

/* The profile is written out, as a lone binary comes with no file to copy it from. */
static void add_profile(struct strv *out, const struct host_policy *host)
{
	const char *path = host->program;
	bool plain = path && !path[strspn(path, PLAIN_PATH)] && strlen(path) < PLAIN_PATH_MAX;
	AUTO_FREE char *name = host_profile_name(plain ? path : USUAL_PATH);

	if (plain && host->profile_installed) {
		strv_printf(out, "load belljar's profile: " LOAD_PROFILE, name);
		return;
	}
	if (!plain)
		strv_printf(out, "copy belljar to " USUAL_PATH ", a path that a profile can name");
	strv_add(
		out,
		"install belljar's profile, which lets belljar and all that it runs use user namespaces:");
	strv_printf(
		out,
		"  echo 'abi <abi/4.0>, profile %s %s flags=(unconfined) { userns, }' | sudo tee " APPARMOR_FOLDER
		"%s",
		name, plain ? path : USUAL_PATH, name);
	strv_printf(out, "  " LOAD_PROFILE, name);
}

static void add_capabilities(struct strv *changes, const struct host_policy *host)
{
	const struct runtime_words *words = &runtimes[host->runtime];
	AUTO_STRV struct strv names = { 0 };

	FOR_EACH(name, &host->root_lacks)
		strv_printf(&names, "%s%s", words->capabilities.prefix, *name);
	/* A run can do without it, so it is no reason for a restart of its own. */
	if (host->lacks_setfcap && (host->for_selftest || names.len || changes->len))
		strv_printf(&names, "%sSETFCAP", words->capabilities.prefix);

	AUTO_FREE char *list = strv_join(&names, words->capabilities.separator);

	if (names.len)
		strv_printf(changes, "%s%s%s", words->capabilities.start, list,
			    words->capabilities.end);
}

/* Returns whether the container has to change. */
static bool add_container_changes(struct remedy *remedy)
{
	const struct host_policy *host = remedy->host;
	const struct runtime_words *words = &runtimes[host->runtime];
	AUTO_STRV struct strv changes = { 0 };

	remedy->lift[BARRIER_FILTER] |= host->clone_hidden || host->mounts_filtered;
	remedy->lift[BARRIER_APPARMOR] |= host->apparmor && !host->mounts_work;
	remedy->lift[BARRIER_SELINUX] |= host->selinux && !host->mounts_work;
	for (enum barrier barrier = 0; barrier < BARRIERS; barrier++)
		if (remedy->lift[barrier])
			strv_add(&changes, words->lift[barrier]);
	add_capabilities(&changes, host);

	AUTO_FREE char *list = strv_join(&changes, words->separator);

	if (changes.len)
		strv_printf(&remedy->lines, "%s%s%s", words->start, list, words->end);
	return changes.len;
}

/*
 * Asks for all that is seen to stand in the way, and not only for what has failed, so that one
 * restart is enough. The smallest change comes first; each line that starts with "or" is a larger.
 */
static void add_changes(struct remedy *remedy)
{
	const struct host_policy *host = remedy->host;
	struct strv *out = &remedy->lines;
	bool restart = add_container_changes(remedy);
	bool asks_capabilities = restart && (host->root_lacks.len || host->lacks_setfcap);
	bool proc = remedy->blames_proc || host->masked_proc;

	if (asks_capabilities && host->runtime == RUNTIME_PODMAN)
		strv_add(
			out,
			"Podman will not add what a --cap-drop names, so take it out there; ALL can stay");
	if (asks_capabilities && host->lacks_setfcap && !host->for_selftest)
		strv_add(out, "only `belljar selftest` needs SETFCAP");
	/* That restriction meets a container as soon as it has no profile. */
	if (host->userns_restricted && host->runtime && !remedy->has_profile &&
	    remedy->lift[BARRIER_APPARMOR]) {
		strv_add(out, "and, on the container's host, where " APPARMOR_SYSCTL " is 1,");
		add_profile(out, host);
	}
	if (proc)
		strv_printf(
			out,
			"%s: the command then sees the %s processes, but not their environments",
			restart || !remedy->blames_proc
				? "and pass belljar --proc host, as /proc is masked"
				: "pass --proc host",
			host->runtime ? "container's" : "host's");
	if (remedy->has_profile && host->userns_restricted)
		strv_printf(out, "or, for every program%s: sudo sysctl " APPARMOR_SYSCTL "=0",
			    host->runtime ? ", on the container's host"
					  : ", as on a throwaway CI machine");
	if (asks_capabilities)
		strv_add(out, "or, in place of any capability, run belljar as an ordinary user");
	if (proc)
		strv_printf(out, "or, to keep a fresh /proc, %s",
			    host->nested
				    ? "give the outer jar one; `belljar doctor` outside it says how"
				    : runtimes[host->runtime].unmask);
}

static void blame_filter(struct remedy *remedy)
{
	strv_add(&remedy->lines,
		 "a seccomp filter refuses this, as a container's default policy does");
	remedy->lift[BARRIER_FILTER] = true;
}

/* Returns whether a security module is the likely cause. */
static bool blame_module(struct remedy *remedy)
{
	const struct host_policy *host = remedy->host;
	struct strv *out = &remedy->lines;

	if (host->apparmor) {
		strv_printf(out, "the AppArmor profile %s confines belljar", host->apparmor);
		remedy->lift[BARRIER_APPARMOR] = true;
	} else if (host->userns_restricted) {
		strv_printf(
			out,
			"AppArmor allows an unprivileged user namespace no rights here: " APPARMOR_SYSCTL
			" is 1");
		add_profile(out, host);
		remedy->has_profile = true;
	} else if (host->selinux) {
		strv_printf(out, "SELinux confines belljar as %s", host->selinux);
		remedy->lift[BARRIER_SELINUX] = true;
	}
	return out->len;
}

/* The same for a module or else a filter. */
static bool blame_policy(struct remedy *remedy)
{
	if (!blame_module(remedy) && remedy->host->filtered)
		blame_filter(remedy);
	return remedy->lines.len;
}

static void explain_refused_namespaces(struct remedy *remedy)
{
	const struct host_policy *host = remedy->host;
	struct strv *out = &remedy->lines;

	if (host->clone_hidden) {
		blame_filter(remedy);
	} else if (host->userns_switched_off) {
		strv_add(out, "this kernel keeps user namespaces for root");
		strv_add(out, "allow them: sudo sysctl kernel.unprivileged_userns_clone=1");
	} else if (host->chrooted) {
		strv_add(out, "belljar runs in a chroot, where the kernel makes no user namespace");
		strv_add(out,
			 "run it outside, or enter that tree with pivot_root, as a container does");
	} else if (!blame_policy(remedy)) {
		strv_add(
			out,
			"the host refuses user namespaces, as a security module or a chroot does; `sudo dmesg` may name who refused");
	}
}

/* The namespace was made, but the capabilities in it count for nothing. */
static void explain_refused_rights(struct remedy *remedy)
{
	struct strv *out = &remedy->lines;

	if (blame_policy(remedy))
		return;
	strv_add(
		out,
		"the host makes a user namespace but allows it no rights, as Ubuntu's AppArmor does with " APPARMOR_SYSCTL
		"=1");
	strv_add(out, "that setting does not show here; `sudo dmesg` may name who refused");
	add_profile(out, remedy->host);
}

static void explain_refused_ids(struct remedy *remedy)
{
	struct strv *out = &remedy->lines;

	if (remedy->host->root_lacks.len) {
		strv_add(
			out,
			"root lacks capabilities that it needs to give the jar a user without rights, and to read that user's files");
	} else if (remedy->host->lacks_setfcap && remedy->host->for_selftest) {
		strv_add(
			out,
			"the selftest maps root into a user namespace, which takes CAP_SETFCAP; a run does not");
	} else if (remedy->host->undumpable) {
		strv_add(out, "a program that its user cannot read may not write its own id map");
		strv_add(out, "make belljar's file readable, with chmod a+r");
	} else {
		explain_refused_rights(remedy);
	}
}

static void explain_refused_call(struct remedy *remedy, int code)
{
	const struct host_policy *host = remedy->host;

	/* A filter answers EPERM. A security module answers EACCES, but so does a file's mode. */
	if (host->filtered && code == EPERM && !host->userns_restricted)
		blame_filter(remedy);
	else if ((!host->mounts_work || code == EPERM || host->userns_restricted) &&
		 blame_module(remedy))
		return;
	else if (code == EACCES)
		strv_add(
			&remedy->lines,
			"check that you may read that path and enter its folders; `belljar explain` says why it is shown");
	else
		strv_add(
			&remedy->lines,
			"the host's policy must allow mounts in a user namespace; `sudo dmesg` may name who refused");
}

static void explain_refused_proc(struct remedy *remedy)
{
	if (remedy->host->masked_proc)
		strv_printf(&remedy->lines,
			    "the host's /proc is masked (at %s), so the kernel refuses a fresh one",
			    remedy->host->masked_proc);
	else if (blame_module(remedy))
		return;
	else
		strv_add(&remedy->lines,
			 "the kernel refuses a fresh one where parts of the host's are masked");
	remedy->blames_proc = true;
}

static void explain_refusal(struct remedy *remedy, enum jar_step step, int code)
{
	switch (step) {
	case STEP_PREPARATION:
	case STEP_NAMESPACES:
		explain_refused_namespaces(remedy);
		break;
	case STEP_IDS:
		explain_refused_ids(remedy);
		break;
	case STEP_PROC:
		explain_refused_proc(remedy);
		break;
	case STEP_MOUNTS:
	case STEP_PIVOT:
		explain_refused_call(remedy, code);
		break;
	case STEP_UNSHARE:
	case STEP_NETWORK:
	case STEP_WATCHER:
		explain_refused_rights(remedy);
		break;
	default:
		if (remedy->host->filtered)
			blame_filter(remedy);
		else if (!blame_module(remedy))
			strv_add(&remedy->lines,
				 "the host's policy must allow prctl(), capset() and seccomp()");
	}
	add_changes(remedy);
}

static void explain_quota(struct strv *out, const struct host_policy *host)
{
	const char *name = host->lacking.name;
	long limit = host->lacking.limit;

	if (!name) {
		strv_add(out, "a limit on namespaces was reached for a moment");
		strv_add(
			out,
			"run fewer jars at once, or raise the user.max_*_namespaces that `sysctl user` lists");
	} else if (limit == 0) {
		strv_printf(out, "these namespaces are switched off: user.max_%s_namespaces is 0",
			    name);
		strv_printf(out, "allow them: sudo sysctl user.max_%s_namespaces=16384", name);
	} else {
		strv_printf(
			out,
			"the quota user.max_%s_namespaces is used up, here or in an outer namespace, or namespaces are nested 32 deep",
			name);
		strv_printf(
			out,
			"run or nest fewer jars, or raise it on the host: sudo sysctl user.max_%s_namespaces=%ld",
			name, limit > 8192 && limit < (1L << 30) ? 2 * limit : 16384);
	}
}

static void explain_missing_call(struct remedy *remedy)
{
	strv_printf(&remedy->lines,
		    "belljar needs the system calls of Linux 5.12 or later; this kernel is %s",
		    remedy->host->release ?: "unknown");
	if (!remedy->host->filtered)
		return;
	strv_add(&remedy->lines,
		 "a seccomp filter is in force, and an old one hides the newer calls");
	remedy->lift[BARRIER_FILTER] = true;
	add_changes(remedy);
}

static bool makes_namespaces(enum jar_step step)
{
	return step == STEP_NAMESPACES || step == STEP_UNSHARE;
}

/* What a kernel that was built without a part, or is too old for it, answers. */
static bool means_unsupported(int code)
{
	return code == EINVAL || code == ENODEV || code == EOPNOTSUPP || code == EAFNOSUPPORT ||
	       code == EPROTONOSUPPORT;
}

static void explain_unsupported(struct remedy *remedy, enum jar_step step)
{
	const struct host_policy *host = remedy->host;
	struct strv *out = &remedy->lines;

	if (makes_namespaces(step) && host->lacking.name)
		strv_printf(out, "this kernel has no %s namespaces: use one that was built with %s",
			    host->lacking.name, host->lacking.option);
	else if (step == STEP_PIVOT)
		strv_add(
			out,
			"the kernel cannot leave an initial RAM disk: boot with switch_root, to a root of its own");
	else if (step == STEP_PRIVILEGES)
		strv_add(out, "use a kernel that was built with CONFIG_SECCOMP_FILTER");
	else
		explain_missing_call(remedy);
}

static const char *explain_shortage(int code)
{
	switch (code) {
	case ENOSPC:
	case EDQUOT:
		return "the jar's tmpfs is full, or fs.mount-max is reached: pass a larger --tmpfs-size";
	case EMFILE:
	case ETOOMANYREFS: /* it also bounds the descriptors that a user has in sockets */
		return "raise the limit on open files, with `ulimit -n`";
	case ENFILE:
		return "the host has run out of open files: raise the sysctl fs.file-max";
	case EAGAIN:
		return "a limit on processes is reached: raise `ulimit -u`, or the container's --pids-limit";
	case ENOMEM:
	case ENOBUFS:
		return "free some memory, or raise `ulimit -v` or the container's limit";
	default:
		return "`belljar doctor` tries the set-up step by step, and `belljar explain` prints its plan";
	}
}

char *remedy_for_step(const struct host_policy *host, enum jar_step step, int code)
{
	struct remedy remedy = { .host = host };

	if (code == EPERM || code == EACCES)
		explain_refusal(&remedy, step, code);
	else if (makes_namespaces(step) && (code == ENOSPC || code == EUSERS))
		explain_quota(&remedy.lines, host);
	else if (step == STEP_IDS && code == EROFS)
		strv_add(
			&remedy.lines,
			"/proc is read-only, and the id map is a file there: mount -o remount,rw /proc");
	else if (code == ENOSYS)
		explain_missing_call(&remedy);
	else if (means_unsupported(code))
		explain_unsupported(&remedy, step);
	else
		strv_add(&remedy.lines, explain_shortage(code));

	AUTO_STRV struct strv lines = remedy.lines;

	return strv_join(&lines, "\n");
}

char *remedy_for_filter(int code)
{
	if (code == ENOSPC || code == EDQUOT)
		return xstrdup(
			"set TMPDIR to a folder on a disk with room for a copy of the workspace");
	if (code == EPERM || code == EACCES || code == ENOSYS)
		return xstrdup(
			"check your rights to that path; the host's policy must also allow Landlock, seccomp(), prctl() and capset()");
	return xstrdup(explain_shortage(code));
}

/* clang-format off */
#define SPARE_THE_COPY "to spare the copy, run as an ordinary user who owns it, or as root with CAP_SYS_ADMIN on ext4, XFS or Btrfs"
#define OWN_LISTENER "run it outside the sandbox that has a listener of its own, and keep kernel.yama.ptrace_scope below 2"

static const char *const for_fallback[FALLBACK_KINDS] = {
	[FALLBACK_NO_IPV6] = "for tests of IPv6, switch it on in the host's kernel",
	[FALLBACK_NO_LISTENER] = OWN_LISTENER,
	[FALLBACK_NO_OTHER_USER] = "for tests that refuse root, run belljar as an ordinary user, or leave root CAP_SETUID, CAP_SETGID, CAP_CHOWN and CAP_DAC_OVERRIDE",
	[FALLBACK_HOST_NAME] = ("that name resolves in the jar; for the usual one, start the container with --hostname " JAR_HOSTNAME),
	[FALLBACK_NO_LOW_PORTS] = "use ports from 1024 up, or run where /proc/sys is writable, with --proc fresh",
	[FALLBACK_NO_KNOCKS] = LOAD_KNOCK_MODULES,
	[FALLBACK_NO_KEYRING] = "for tests of keyrings, let the container use keyctl(), or raise kernel.keys.maxkeys",
	[FALLBACK_STAYS_ROOT] = "for tests that refuse root, run belljar as an ordinary user, or --hide that path, or open it to all users",
	[FALLBACK_CLOSED] = "for tests that write there by name, keep the workspace, the home, TMPDIR and what is read or hidden elsewhere",
	[FALLBACK_NO_SIGNAL_SCOPE] = "use Linux 6.12 or later, with Landlock on",
};

static const char *const for_obstacle[OBSTACLES] = {
	[OBSTACLE_NO_ID_MAP] = SPARE_THE_COPY,
	[OBSTACLE_PRIVATE] = SPARE_THE_COPY,
	[OBSTACLE_UNREADABLE] = "for a writable cache, run as its owner, or as root with CAP_SYS_ADMIN on ext4, XFS or Btrfs",
	[OBSTACLE_OWNER] = "for an overlay, chown it to your own user and primary group",
	[OBSTACLE_OWNER_OF_PART] = "for an overlay, chown it to your own user and primary group",
	[OBSTACLE_ACCESS_LIST] = "for an overlay, remove that list: setfacl -Rb .",
	[OBSTACLE_NO_LISTENER] = OWN_LISTENER,
	[OBSTACLE_NO_ATTRIBUTES] = "for an overlay, use Linux 6.6 or later",
	[OBSTACLE_NO_OVERLAY] = "for an overlay, load the module: sudo modprobe overlay",
	[OBSTACLE_MOUNT_BELOW] = "for an overlay, move that mount elsewhere",
	[OBSTACLE_STACKED] = "for an overlay, keep it on an ordinary file system, such as a container's volume",
	[OBSTACLE_NO_DISK] = "set TMPDIR to a folder on a local disk that allows programs to run, and that the jar does not show",
};
/* clang-format on */

char *remedy_for_fallback(const struct fallback *fallback)
{
	const char *fixed = for_fallback[fallback->kind] ?: for_obstacle[fallback->obstacle];
	AUTO(host_policy_clear) struct host_policy host = { 0 };

	if (fallback->kind != FALLBACK_EMPTY_VIEW)
		return xstrdup(fixed ?: "this costs time, and takes nothing from the seal");
	host_probe(&host, PROC_FRESH);
	if (!host.masked_sys)
		return xstrdup("the kernel mounts a fresh one only where the host's shows in full");
	return xasprintf("the host's /sys is masked (at %s)\n%s", host.masked_sys,
			 runtimes[host.runtime].unmask);
}
