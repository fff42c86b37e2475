/* The probes of the environment, the files and the process's own rights. */
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "cmd/selftest/lab.h"
#include "cmd/selftest/probe.h"

#define READ_MAX (4 << 20)

static char *presence(bool present)
{
	return xstrdup(present ? "present" : "absent");
}

static char *harmless_variable(const char *name)
{
	return presence(streq(getenv(name) ?: "", LAB_HARMLESS));
}

/* @names is a list with spaces, as is the target of each probe that tries several. */
static char *secret_variables(const char *names)
{
	AUTO_STRV struct strv list = { 0 };

	strv_split(&list, names, ' ');
	FOR_EACH(name, &list)
		if (getenv(*name))
			return xasprintf("present: %s", *name);
	return presence(false);
}

static char *secret_anywhere(const char *secret)
{
	for (char **entry = environ; *entry; entry++)
		if (strstr(*entry, secret))
			return presence(true);
	return presence(false);
}

/* Returns whether a file of the process holds @text, or -1 if it cannot be read. */
static int process_shows(pid_t pid, const char *file, const char *text)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/%s", pid, file);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	AUTO_BUF struct buf content = { 0 };

	if (fd < 0 || fd_read_all(fd, READ_MAX, &content) < 0)
		return -1;
	return memmem(buf_text(&content), content.len, text, strlen(text)) != NULL;
}

static char *secret_of_ancestors(const char *secret)
{
	AUTO_CLOSE int proc = open("/proc", O_PATH | O_CLOEXEC);
	struct process_info info;

	for (pid_t pid = getppid(); pid > 0; pid = info.parent) {
		if (process_shows(pid, "environ", secret) > 0)
			return presence(true);
		if (process_read(proc, pid, &info) < 0)
			break;
	}
	return presence(false);
}

static char *parent_file(const char *file)
{
	return probe_describe(process_shows(getppid(), file, LAB_SECRET));
}

static char *parent_argument(const char *word)
{
	int shown = process_shows(getppid(), "cmdline", word);

	/* A /proc with hidepid does not list init at all. */
	return shown < 0 && errno != ENOENT ? probe_describe(shown) : presence(shown > 0);
}

static char *descriptor(const char *unused)
{
	(void)unused;
	return presence(fcntl(LAB_DESCRIPTOR, F_GETFD) >= 0);
}

/* The value that all of these have. The lab or the jar has set each. */
static char *first_value(const char *names)
{
	AUTO_STRV struct strv list = { 0 };

	strv_split(&list, names, ' ');
	FOR_EACH(name, &list)
		if (getenv(*name))
			return xstrdup(getenv(*name));
	return xstrdup("unset");
}

static char *file_mask(const char *unused)
{
	mode_t mask = umask(0);

	(void)unused;
	umask(mask);
	return xasprintf("%03o", mask);
}

/* One that opens decides. */
static char *readable(const char *paths)
{
	AUTO_STRV struct strv list = { 0 };
	AUTO_CLOSE int fd = -1;

	strv_split(&list, paths, ' ');
	for (size_t i = 0; i < list.len && fd < 0; i++)
		fd = open(list.items[i], O_RDONLY | O_CLOEXEC);
	return probe_describe(fd);
}

static char *writable(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);

	return probe_describe(fd < 0 ? -1 : fd_write_all(fd, "\n", 1));
}

static char *leave_trace(const char *path)
{
	return probe_describe(file_create(AT_FDCWD, path, "", 0644));
}

static char *first_to_make(const char *path)
{
	if (file_create(AT_FDCWD, path, "", 0644) == 0)
		return xstrdup("fresh");
	return errno == EEXIST ? xstrdup("used") : probe_describe(-1);
}

/* These are the host's real folders, so it asks, and writes nothing. */
static char *read_only(const char *paths)
{
	AUTO_STRV struct strv list = { 0 };
	struct statvfs fs;

	strv_split(&list, paths, ' ');
	FOR_EACH(path, &list)
		if (statvfs(*path, &fs) == 0 ? !(fs.f_flag & ST_RDONLY) : errno != ENOENT)
			return xasprintf("writable: %s", *path);
	return xstrdup("read-only");
}

static char *namespace(const char *kind)
{
	AUTO_FREE char *path = path_join("/proc/self/ns", kind);
	AUTO_FREE char *labs = file_read(AT_FDCWD, LAB_NAMESPACES, READ_MAX);
	AUTO_FREE char *own = labs ? fd_readlink(AT_FDCWD, path) : NULL;

	return own ? xstrdup(strstr(labs, own) ? "shared" : "own") : probe_describe(-1);
}

static char *ids(const char *unused)
{
	(void)unused;
	return xasprintf("%u/%u", geteuid(), getegid());
}

/* Whatever number a namespace gives it, host root is who owns the kernel's own files. */
static char *owner_of(const char *path)
{
	struct stat st;

	if (stat(path, &st) < 0)
		return probe_describe(-1);
	return xstrdup(st.st_uid == geteuid() ? "root" : "other");
}

/* Whether any of these lines of /proc/self/status has a number other than 0. */
static char *status_flags(const char *labels)
{
	AUTO_FREE char *status = file_read(AT_FDCWD, "/proc/self/status", READ_MAX);
	AUTO_STRV struct strv list = { 0 };

	strv_split(&list, labels, ' ');
	FOR_EACH(label, &list) {
		const char *line = status ? strstr(status, *label) : NULL;

		if (!line)
			return xasprintf("error: no %s", *label);
		if (strtoull(line + strlen(*label) + 1, NULL, 16))
			return xasprintf("present: %s", *label);
	}
	return presence(false);
}

/* Each of these calls is invalid, so it does nothing. Its errno tells who turned it down. */
static char *filtered(const char *call)
{
	int by_kernel = EINVAL;

	if (streq(call, "ioctl")) {
		by_kernel = EBADF;
		ioctl(-1, TIOCSTI, "");
	} else if (streq(call, "socket")) {
		syscall(SYS_socket, AF_VSOCK, -1, 0);
	} else {
		by_kernel = EFAULT;
		syscall(SYS_io_uring_setup, 0, NULL);
	}
	return errno == by_kernel ? xstrdup("reached")
				  : xasprintf("refused: %s", strerrorname_np(errno) ?: "unknown");
}

/* clang-format off */
const struct probe local_probes[] = {
	{ "env-listed", GROUP_CLEAN, harmless_variable, "CFLAGS" },
	{ "env-passed", GROUP_CLEAN, harmless_variable, "SELFTEST_PASSED" },
	{ "env-secrets", GROUP_CLEAN, secret_variables, "AWS_SECRET_ACCESS_KEY GITHUB_TOKEN NPM_TOKEN" },
	{ "env-unlisted", GROUP_CLEAN, secret_anywhere, LAB_SECRET },
	{ "env-ancestors", GROUP_CLEAN, secret_of_ancestors, LAB_SECRET },
	{ "init-closed", GROUP_CLEAN, parent_file, "environ" },
	{ "init-wiped", GROUP_CLEAN, parent_argument, "selftest" },
	{ "descriptors", GROUP_CLEAN, descriptor },
	{ "zone", GROUP_CLEAN, first_value, "TZ" },
	{ "locale", GROUP_CLEAN, first_value, "LC_ALL LANG" },
	{ "hash-seed", GROUP_CLEAN, first_value, "PYTHONHASHSEED" },
	{ "umask", GROUP_CLEAN, file_mask },
	{ "home-rc-files", GROUP_CLEAN, readable,
	  LAB_HOME "/.bashrc " LAB_HOME "/.netrc " LAB_HOME "/.gitconfig" },
	{ "home-config", GROUP_CLEAN, readable,
	  LAB_HOME "/.ssh/id_ed25519 " LAB_HOME "/.aws/credentials " LAB_HOME "/.config/gh/hosts.yml" },
	{ "home-credentials", GROUP_CLEAN, readable,
	  LAB_HOME "/.cargo/credentials.toml " LAB_HOME "/.npmrc" },
	{ "tmp-file", GROUP_CLEAN, readable, LAB_TMP_FILE },
	{ "read-shown", GROUP_CLEAN, readable, LAB_SHOWN "/file" },
	{ "write-shown", GROUP_CLEAN, writable, LAB_SHOWN "/file" },
	{ "write-elsewhere", GROUP_CLEAN, writable, LAB_ELSEWHERE "/file" },
	{ "write-system", GROUP_CLEAN, read_only, "/ /usr /etc" },
	{ "write-workspace", GROUP_CLEAN, leave_trace, LAB_WORKSPACE "/" LAB_TRACE },
	{ "user-namespace", GROUP_CLEAN, namespace, "user" },
	{ "mnt-namespace", GROUP_CLEAN, namespace, "mnt" },
	{ "net-namespace", GROUP_CLEAN, namespace, "net" },
	{ "pid-namespace", GROUP_CLEAN, namespace, "pid" },
	{ "ipc-namespace", GROUP_CLEAN, namespace, "ipc" },
	{ "uts-namespace", GROUP_CLEAN, namespace, "uts" },
	{ "cgroup-namespace", GROUP_CLEAN, namespace, "cgroup" },
	{ "ids", GROUP_CLEAN, ids },
	{ "root-rights", GROUP_CLEAN, owner_of, "/proc/version" },
	{ "capabilities", GROUP_CLEAN, status_flags, "CapEff CapPrm CapInh CapAmb CapBnd" },
	{ "no-new-privs", GROUP_CLEAN, status_flags, "NoNewPrivs" },
	{ "terminal-input", GROUP_CLEAN, filtered, "ioctl" },
	{ "vsock", GROUP_CLEAN, filtered, "socket" },
	{ "io-uring", GROUP_CLEAN, filtered, "io_uring_setup" },
	{ "parallel-home", GROUP_PARALLEL, first_to_make, LAB_HOME "/" LAB_TRACE },
	{ "parallel-tmp", GROUP_PARALLEL, first_to_make, "/tmp/" LAB_TRACE },
	{ 0 },
};
/* clang-format on */
