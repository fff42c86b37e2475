#include "report/remedy.h"

#include <errno.h>
#include <string.h>

#include "base/buf.h"

/* What means the same to a shell, to AppArmor's patterns and to a reader. */
#define PLAIN_PATH "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._+-"
#define PLAIN_PATH_MAX 200 /* it becomes part of a file's name */
#define USUAL_PATH "/usr/local/bin/belljar"
#define LOAD_PROFILE "sudo apparmor_parser --replace " APPARMOR_FOLDER "%s"

/* clang-format off */
/* `lift` names all that a default container refuses, so that one restart is enough. */
static const struct {
	const char *lift, *unmask;
} runtimes[] = {
	[RUNTIME_NONE] = {
		"in a Docker container, pass --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined\n"
		"in a systemd unit, leave out RestrictNamespaces= and SystemCallFilter=",
		"uncover it: Docker takes --security-opt systempaths=unconfined, and a systemd unit must leave out ProtectKernelTunables= and ProtectKernelLogs=",
	},
	[RUNTIME_DOCKER] = {
		"start the Docker container with --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined",
		"start the Docker container with --security-opt systempaths=unconfined",
	},
	[RUNTIME_PODMAN] = {
		"start the Podman container with --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt label=disable --security-opt unmask=ALL",
		"start the Podman container with --security-opt unmask=ALL",
	},
	[RUNTIME_KUBERNETES] = {
		"give the container this in Kubernetes: securityContext: {seccompProfile: {type: Unconfined}, appArmorProfile: {type: Unconfined}}",
		"give the container `securityContext: {procMount: Unmasked}` and its pod `hostUsers: false`",
	},
};
/* clang-format on */

static PRINTF(2, 3) void add_line(struct buf *out, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *line = xvasprintf(format, args);
	va_end(args);
	buf_printf(out, "%s%s", out->len ? "\n" : "", line);
}

static void add_lift(struct buf *out, const struct survey *host)
{
	add_line(out, "%s", runtimes[host->runtime].lift);
}

/* The profile is written out, as a lone binary comes with no file to copy it from. */
static void add_profile(struct buf *out, const struct survey *host)
{
	const char *path = host->program;
	bool plain = path && !path[strspn(path, PLAIN_PATH)] && strlen(path) < PLAIN_PATH_MAX;
	AUTO_FREE char *name = survey_profile_name(plain ? path : USUAL_PATH);

	if (plain && host->profile_installed) {
		add_line(out, "load belljar's profile: " LOAD_PROFILE, name);
		return;
	}
	if (!plain)
		add_line(out, "copy belljar to " USUAL_PATH ", a path that a profile can name");
	add_line(
		out,
		"install belljar's profile, which lets belljar and all that it runs use user namespaces:");
	add_line(
		out,
		"  echo 'abi <abi/4.0>, profile %s %s flags=(unconfined) { userns, }' | sudo tee " APPARMOR_FOLDER
		"%s",
		name, plain ? path : USUAL_PATH, name);
	add_line(out, "  " LOAD_PROFILE, name);
}

static void explain_restriction(struct buf *out, const struct survey *host)
{
	add_line(out,
		 "AppArmor allows an unprivileged user namespace no rights here: " APPARMOR_SYSCTL
		 " is 1");
	add_profile(out, host);
	add_line(out, "or, for every program%s: sudo sysctl " APPARMOR_SYSCTL "=0",
		 host->runtime ? ", on the container's host" : ", as on a throwaway CI machine");
}

static void explain_filter(struct buf *out, const struct survey *host)
{
	add_line(out, "a seccomp filter refuses this, as a container's default policy does");
	add_lift(out, host);
}

/* Returns whether a security module is the likely cause. */
static bool explain_module(struct buf *out, const struct survey *host)
{
	if (host->apparmor) {
		add_line(out, "the AppArmor profile %s confines belljar", host->apparmor);
		if (host->runtime)
			add_lift(out, host);
		else
			add_line(
				out,
				"start belljar from outside it, or give it the rules `userns, capability, mount, umount, pivot_root,`");
	} else if (host->userns_restricted) {
		explain_restriction(out, host);
	} else if (host->selinux) {
		add_line(out, "SELinux confines belljar as %s", host->selinux);
		add_line(
			out,
			"in a container, pass --security-opt label=disable; elsewhere `ausearch -m avc -ts recent` names the rule");
	}
	return out->len;
}

static void explain_chroot(struct buf *out)
{
	add_line(out, "belljar runs in a chroot, where the kernel makes no user namespace");
	add_line(out, "run it outside, or enter that tree with pivot_root, as a container does");
}

static void explain_refused_namespaces(struct buf *out, const struct survey *host)
{
	if (host->clone_hidden) {
		explain_filter(out, host);
	} else if (host->userns_switched_off) {
		add_line(out, "this kernel keeps user namespaces for root");
		add_line(out, "allow them: sudo sysctl kernel.unprivileged_userns_clone=1");
	} else if (host->chrooted) {
		explain_chroot(out);
	} else if (!explain_module(out, host)) {
		add_line(
			out,
			"the host's policy refuses user namespaces: a container's, a security module's, or that of a chroot");
		add_lift(out, host);
	}
}

/* The namespace was made, but the capabilities in it count for nothing. */
static void explain_refused_rights(struct buf *out, const struct survey *host)
{
	if (explain_module(out, host))
		return;
	if (host->filtered)
		explain_filter(out, host);
	add_line(
		out,
		"%sthe host makes a user namespace but allows it no rights, as Ubuntu's AppArmor does with " APPARMOR_SYSCTL
		"=1",
		host->filtered ? "or " : "");
	add_line(out, "that setting does not show here; `sudo dmesg` may name who refused");
	add_profile(out, host);
}

static void explain_refused_ids(struct buf *out, const struct survey *host)
{
	if (host->undumpable) {
		add_line(out, "a program that its user cannot read may not write its own id map");
		add_line(out, "make belljar's file readable, with chmod a+r");
		return;
	}
	if (!host->root_cannot_map) {
		explain_refused_rights(out, host);
		return;
	}
	add_line(out, "root needs CAP_SETUID and CAP_SETGID to give the jar a user without rights");
	add_line(
		out,
		"run belljar as an ordinary user, or start the container with --cap-add SETUID --cap-add SETGID");
}

static void explain_refused_call(struct buf *out, const struct survey *host, int code)
{
	/* A filter answers EPERM. A security module answers EACCES, but so does a file's mode. */
	if (host->filtered && code == EPERM && !host->userns_restricted) {
		explain_filter(out, host);
	} else if (explain_module(out, host)) {
		return;
	} else if (code == EACCES) {
		add_line(
			out,
			"check that you may read that path and enter its folders; `belljar explain` says why it is shown");
	} else {
		add_line(out, "the host's policy must allow mounts in a user namespace");
		add_lift(out, host);
	}
}

static void explain_refused_drop(struct buf *out, const struct survey *host)
{
	if (host->filtered)
		explain_filter(out, host);
	else if (!explain_module(out, host))
		add_line(out, "the host's policy must allow prctl(), capset() and seccomp()");
}

static void explain_refused_proc(struct buf *out, const struct survey *host)
{
	if (host->masked_proc)
		add_line(out,
			 "the host's /proc is masked (at %s), so the kernel refuses a fresh one",
			 host->masked_proc);
	else if (!explain_module(out, host))
		add_line(out,
			 "the kernel refuses a fresh one where parts of the host's are masked");
	add_line(out, "%s", runtimes[host->runtime].unmask);
	add_line(
		out,
		"or pass --proc host: the command then sees the host's processes, but not their environments");
}

static void explain_refusal(struct buf *out, const struct survey *host, enum jar_step step,
			    int code)
{
	switch (step) {
	case STEP_PREPARATION:
	case STEP_NAMESPACES:
		explain_refused_namespaces(out, host);
		break;
	case STEP_IDS:
		explain_refused_ids(out, host);
		break;
	case STEP_PROC:
		explain_refused_proc(out, host);
		break;
	case STEP_MOUNTS:
	case STEP_PIVOT:
		explain_refused_call(out, host, code);
		break;
	case STEP_UNSHARE:
	case STEP_NETWORK:
	case STEP_WATCHER:
		explain_refused_rights(out, host);
		break;
	default:
		explain_refused_drop(out, host);
	}
}

static void explain_quota(struct buf *out, const struct survey *host)
{
	const char *name = host->lacking.name;
	long limit = host->lacking.limit;

	if (!name) {
		add_line(out, "a limit on namespaces was reached for a moment");
		add_line(
			out,
			"run fewer jars at once, or raise the user.max_*_namespaces that `sysctl user` lists");
	} else if (limit == 0) {
		add_line(out, "these namespaces are switched off: user.max_%s_namespaces is 0",
			 name);
		add_line(out, "allow them: sudo sysctl user.max_%s_namespaces=16384", name);
	} else {
		add_line(
			out,
			"the quota user.max_%s_namespaces is used up, here or in an outer namespace, or namespaces are nested 32 deep",
			name);
		add_line(
			out,
			"run or nest fewer jars, or raise it on the host: sudo sysctl user.max_%s_namespaces=%ld",
			name, limit > 8192 && limit < (1L << 30) ? 2 * limit : 16384);
	}
}

static void explain_missing_call(struct buf *out, const struct survey *host)
{
	add_line(out, "belljar needs the system calls of Linux 5.12 or later; this kernel is %s",
		 host->release ?: "unknown");
	if (!host->filtered)
		return;
	add_line(out, "a seccomp filter is in force, and an old one hides the newer calls");
	add_lift(out, host);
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

static void explain_unsupported(struct buf *out, const struct survey *host, enum jar_step step)
{
	if (makes_namespaces(step) && host->lacking.name)
		add_line(out, "this kernel has no %s namespaces: use one that was built with %s",
			 host->lacking.name, host->lacking.option);
	else if (step == STEP_PIVOT)
		add_line(
			out,
			"the kernel cannot leave an initial RAM disk: boot with switch_root, to a root of its own");
	else if (step == STEP_PRIVILEGES)
		add_line(out, "use a kernel that was built with CONFIG_SECCOMP_FILTER");
	else
		explain_missing_call(out, host);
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

char *remedy_for_step(const struct survey *host, enum jar_step step, int code)
{
	struct buf out = { 0 };

	if (code == EPERM || code == EACCES)
		explain_refusal(&out, host, step, code);
	else if (makes_namespaces(step) && (code == ENOSPC || code == EUSERS))
		explain_quota(&out, host);
	else if (step == STEP_IDS && code == EROFS)
		add_line(
			&out,
			"/proc is read-only, and the id map is a file there: mount -o remount,rw /proc");
	else if (code == ENOSYS)
		explain_missing_call(&out, host);
	else if (means_unsupported(code))
		explain_unsupported(&out, host, step);
	else
		add_line(&out, "%s", explain_shortage(code));
	return buf_take(&out);
}

char *remedy_for_sys(const struct survey *host)
{
	struct buf out = { 0 };

	if (host->masked_sys) {
		add_line(&out, "the host's /sys is masked (at %s)", host->masked_sys);
		add_line(&out, "%s", runtimes[host->runtime].unmask);
	} else {
		add_line(&out, "the kernel mounts a fresh one only where the host's shows in full");
	}
	return buf_take(&out);
}

void remedy_add(struct error *error, enum jar_step step)
{
	AUTO_SURVEY struct survey host = { 0 };

	if (error->remedy)
		return;
	survey_take(&host);
	error->remedy = remedy_for_step(&host, step, error->code);
}
