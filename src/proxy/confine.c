/* All that the proxy does while it has the caller's rights, once it has read its config. */
#include "proxy/proxy-main.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <sched.h>
#include <signal.h>
#include <sys/capability.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/id-map.h"
#include "base/landlock.h"
#include "base/libc.h"
#include "base/mount-api.h"
#include "base/process.h"
#include "base/text.h"

#if !LIBC_LOADS_NSS_MODULES
static void load_nss_modules(struct strv *folders)
{
	(void)folders;
	libc_forgo_nss_modules();
}
#else
/* Where modules find their daemon or their data, by the start of their name. */
static const struct {
	const char *module, *folder;
} needs[] = {
	{ "resolve", "/run/systemd/resolve" }, { "mdns", "/run/avahi-daemon" },
	{ "sss", "/var/lib/sss/pipes" },       { "ldap", "/run/nslcd" },
	{ "wins", "/run/samba/winbindd" },     { "libvirt", "/var/lib/libvirt/dnsmasq" },
};

/* libc will ask for it by the same name, and so finds it loaded. */
static void load_module(const char *name, struct strv *folders)
{
	AUTO_FREE char *library = xasprintf("libnss_%s.so.2", name);

	if (!dlopen(library, RTLD_NOW))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(needs); i++)
		if (text_after(name, needs[i].module) && !strv_has(folders, needs[i].folder))
			strv_add(folders, needs[i].folder);
}

/* While the host is still in sight. @folders gains those that the modules will need. */
static void load_nss_modules(struct strv *folders)
{
	AUTO_FREE char *text = file_read(AT_FDCWD, "/etc/nsswitch.conf", LOOKUP_FILE_MAX);
	char *lines = text;

	strv_add(folders, "/run/nscd");
	load_module("files", folders);
	load_module("dns", folders);
	for (char *line; (line = strsep(&lines, "\n"));) {
		char *words = strsep(&line, "#");

		if (!streq(text_trim(strsep(&words, ":")), "hosts"))
			continue;
		/* The words of an action, such as [NOTFOUND=return], name no library. */
		for (const char *word; (word = strsep(&words, " \t\r[]"));)
			if (*word && !strpbrk(word, "=/"))
				load_module(word, folders);
	}
}
#endif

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
	const struct id_pair ids = { caller->jar_uid, caller->jar_gid };

	if (unshare(CLONE_NEWNS) == 0)
		return 0;
	/* A change of ids gives our files in /proc to root, until we are dumpable again. */
	if (become_jar_user(caller) < 0 || prctl(PR_SET_DUMPABLE, 1, 0, 0, 0) < 0 ||
	    unshare(CLONE_NEWUSER | CLONE_NEWNS) < 0)
		return -1;
	return id_map_write_own(ids, ids);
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

/* Where there are no mounts to be had, it reads the host's own lookup_files, and nothing else. */
static int close_other_files(void)
{
	struct ruleset ruleset;

	if (ruleset_open(&ruleset, ACCESS_ALL & ~ACCESS_SOCKET, 0) < 0)
		return -1;

	AUTO_CLOSE int fd = ruleset.fd;

	for (size_t i = 0; i < ARRAY_SIZE(lookup_files); i++) {
		AUTO_CLOSE int file = open(lookup_files[i], O_PATH | O_CLOEXEC);

		if (file >= 0 && ruleset_grant(&ruleset, file, ACCESS_READ_FILE) < 0)
			return -1;
	}
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ?: ruleset_enforce(fd);
}

static int drop_rights(const struct caller *caller)
{
	/* Root may lack the right to. This set matters only to exec, which the filter refuses. */
	for (cap_value_t capability = 0; cap_drop_bound(capability) == 0;)
		capability++;
	return become_jar_user(caller) ?: process_drop_rights();
}

#if defined(__x86_64__)
#define ARCH AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define ARCH AUDIT_ARCH_AARCH64
#elif defined(__riscv)
#define ARCH AUDIT_ARCH_RISCV64
#endif

/* clang-format off */
#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define PASS BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define REFUSE BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS)

/* Each finds the call's number in the accumulator, and leaves it there. */
#define ALLOW(call) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), PASS
#define ALLOW_IF(call, argument, test, value)                 \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 4), \
	LOAD(args[argument]), BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, 1), PASS, LOAD(nr)

/*
 * Unlike the jar's filter this lists what is allowed, since we know the program. It can start no
 * process, and signal or trace none.
 */
static const struct sock_filter program[] = {
	LOAD(arch), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ARCH, 1, 0), REFUSE, LOAD(nr),

	/* Connections. A look-up also uses netlink, and a daemon's Unix socket. */
	ALLOW(recvfrom), ALLOW(sendto), ALLOW(recvmsg), ALLOW(sendmsg), ALLOW(sendmmsg),
	ALLOW(epoll_pwait), ALLOW(epoll_ctl), ALLOW(epoll_create1), ALLOW(ppoll), ALLOW(pselect6),
	ALLOW(accept4), ALLOW(connect), ALLOW(bind), ALLOW(shutdown),
	ALLOW(getsockname), ALLOW(getpeername), ALLOW(getsockopt), ALLOW(setsockopt),
	ALLOW_IF(socket, 0, BPF_JEQ, AF_INET), ALLOW_IF(socket, 0, BPF_JEQ, AF_INET6),
	ALLOW_IF(socket, 0, BPF_JEQ, AF_UNIX), ALLOW_IF(socket, 0, BPF_JEQ, AF_NETLINK),
	ALLOW_IF(ioctl, 1, BPF_JEQ, FIONREAD), ALLOW_IF(ioctl, 1, BPF_JEQ, FIONBIO),
	ALLOW_IF(ioctl, 1, BPF_JEQ, SIOCOUTQ), ALLOW_IF(ioctl, 1, BPF_JEQ, SIOCOUTQNSD),
	ALLOW_IF(ioctl, 1, BPF_JEQ, SIOCGIFINDEX), ALLOW_IF(ioctl, 1, BPF_JEQ, SIOCGIFNAME),

	/* Files, in its own root. */
	ALLOW(read), ALLOW(readv), ALLOW(pread64), ALLOW(write), ALLOW(writev), ALLOW(lseek),
	ALLOW(openat), ALLOW(close), ALLOW(fcntl), ALLOW(pipe2), ALLOW(getdents64),
	ALLOW(fstat), ALLOW(newfstatat), ALLOW(statx), ALLOW(faccessat), ALLOW(readlinkat),
	ALLOW(renameat2), ALLOW(unlinkat),
#ifdef SYS_renameat
	ALLOW(renameat),
#endif
#ifdef __x86_64__
	ALLOW(epoll_wait), ALLOW(poll), ALLOW(select), ALLOW(open), ALLOW(stat), ALLOW(lstat),
	ALLOW(access), ALLOW(readlink), ALLOW(rename), ALLOW(unlink), ALLOW(time),
#endif

	/* Memory and threads. libc falls back from clone3(), whose flags a filter cannot read. */
	ALLOW(brk), ALLOW(mmap), ALLOW(munmap), ALLOW(mremap), ALLOW(mprotect), ALLOW(madvise),
	ALLOW_IF(clone, 0, BPF_JSET, CLONE_THREAD), ALLOW(futex), ALLOW(set_robust_list),
	ALLOW(rseq), ALLOW(sched_yield), ALLOW(sched_getaffinity), ALLOW(exit), ALLOW(exit_group),
	ALLOW(rt_sigprocmask), ALLOW(rt_sigaction), ALLOW(rt_sigreturn), ALLOW(sigaltstack),
	ALLOW(restart_syscall), ALLOW_IF(prlimit64, 0, BPF_JEQ, 0),

	/* Facts. */
	ALLOW(clock_gettime), ALLOW(gettimeofday), ALLOW(clock_nanosleep), ALLOW(nanosleep),
	ALLOW(getrandom), ALLOW(uname), ALLOW(sysinfo), ALLOW(getpid), ALLOW(gettid),
	ALLOW(getuid), ALLOW(geteuid), ALLOW(getgid), ALLOW(getegid),
	REFUSE,
};
/* clang-format on */

/* Needs no_new_privs. */
static int allow_only_listed_calls(void)
{
	return (int)syscall(
		SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
		&(struct sock_fprog){ ARRAY_SIZE(program), (struct sock_filter *)program });
}

int proxy_confine(const struct proxy_config *config, struct error *error)
{
	const struct caller *caller = &config->caller;
	AUTO_STRV struct strv folders = { 0 };

	load_nss_modules(&folders);
	if (getenv("LD_LIBRARY_PATH"))
		process_forget_caller();
	if (config->doors.shares_loopback
		    ? close_other_files() < 0
		    : unshare_mounts(caller) < 0 || enter_empty_root(&folders) < 0)
		return error_set(error, errno, "cannot hide the host's files from " PROXY_NAME);
	if (drop_rights(caller) < 0)
		return error_set(error, errno, "cannot take the caller's rights from " PROXY_NAME);
	/* A change of ids clears this, and the supervisor may have died before it is set. */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != config->supervisor)
		return error_set(error, ESRCH, "cannot tie " PROXY_NAME " to belljar");
	if (allow_only_listed_calls() < 0)
		return error_set(error, errno, "cannot install the seccomp filter of " PROXY_NAME);
	return 0;
}
