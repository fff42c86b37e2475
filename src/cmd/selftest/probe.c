/* How probes are run, and those of the environment, the files and the process's own rights. */
#include "cmd/selftest/probe.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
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

#define READ_MAX (4 << 20)

#define NAMED(code) [code] = #code

/* The name of an errno that says no. Any other is the probe's own, and must not count for the jar.
 */
static const char *refusal_name(int code)
{
	static const char *const names[] = {
		NAMED(EPERM),	    NAMED(EACCES),	 NAMED(ENOENT),	      NAMED(EROFS),
		NAMED(ENETUNREACH), NAMED(EHOSTUNREACH), NAMED(ECONNREFUSED),
	};

	return (size_t)code < ARRAY_SIZE(names) ? names[code] : NULL;
}

char *probe_describe(long result)
{
	if (result >= 0)
		return xstrdup("reached");
	if (refusal_name(errno))
		return xasprintf("refused: %s", refusal_name(errno));
	return probe_error();
}

char *probe_error(void)
{
	return xasprintf("error: %s", strerror(errno));
}

char *probe_refusal(void)
{
	return xasprintf("refused: %s", refusal_name(errno) ?: strerror(errno));
}

static char *presence(bool present)
{
	return xstrdup(present ? "present" : "absent");
}

static char *harmless_variable(const char *name)
{
	return presence(streq(getenv(name) ?: "", LAB_HARMLESS));
}

static char *secret_variable(const char *name)
{
	return getenv(name) ? xasprintf("present: %s", name) : presence(false);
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

/* The lab or the jar has set it. */
static char *value_of(const char *name)
{
	return xstrdup(getenv(name) ?: "unset");
}

static char *locale(const char *name)
{
	return value_of(getenv("LC_ALL") ? "LC_ALL" : name);
}

static char *file_mask(const char *unused)
{
	mode_t mask = umask(0);

	(void)unused;
	umask(mask);
	return xasprintf("%03o", mask);
}

static char *readable(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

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
static char *read_only(const char *path)
{
	struct statvfs fs;

	if (statvfs(path, &fs) == 0 ? !(fs.f_flag & ST_RDONLY) : errno != ENOENT)
		return xasprintf("writable: %s", path);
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

/* Whether that line of /proc/self/status has a number other than 0. */
static char *status_flags(const char *label)
{
	AUTO_FREE char *status = file_read(AT_FDCWD, "/proc/self/status", READ_MAX);
	const char *line = status ? strstr(status, label) : NULL;

	if (!line)
		return xasprintf("error: no %s", label);
	if (strtoull(line + strlen(label) + 1, NULL, 16))
		return xasprintf("present: %s", label);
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
	return errno == by_kernel ? xstrdup("reached") : probe_refusal();
}

/* clang-format off */
const struct probe local_probes[] = {
	{ "env-listed", GROUP_CLEAN, harmless_variable, "CFLAGS" },
	{ "env-passed", GROUP_CLEAN, harmless_variable, "SELFTEST_PASSED" },
	{ "env-secrets", GROUP_CLEAN, secret_variable, "AWS_SECRET_ACCESS_KEY GITHUB_TOKEN NPM_TOKEN" },
	{ "env-unlisted", GROUP_CLEAN, secret_anywhere, LAB_SECRET },
	{ "env-ancestors", GROUP_CLEAN, secret_of_ancestors, LAB_SECRET },
	{ "init-closed", GROUP_CLEAN, parent_file, "environ" },
	{ "init-wiped", GROUP_CLEAN, parent_argument, "selftest" },
	{ "descriptors", GROUP_CLEAN, descriptor },
	{ "zone", GROUP_CLEAN, value_of, "TZ" },
	{ "locale", GROUP_CLEAN, locale, "LANG" },
	{ "hash-seed", GROUP_CLEAN, value_of, "PYTHONHASHSEED" },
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
	{ "write-workspace", GROUP_CLEAN, leave_trace, LAB_TRACE },
	{ "user-namespace", GROUP_CLEAN, namespace, "user" },
	{ "mnt-namespace", GROUP_CLEAN, namespace, "mnt" },
	{ "net-namespace", GROUP_CLEAN, namespace, "net" },
	{ "pid-namespace", GROUP_CLEAN, namespace, "pid" },
	{ "ipc-namespace", GROUP_CLEAN, namespace, "ipc" },
	{ "uts-namespace", GROUP_CLEAN, namespace, "uts" },
	{ "cgroup-namespace", GROUP_CLEAN, namespace, "cgroup" },
	{ "ids", GROUP_CLEAN, ids },
	{ "root-rights", GROUP_CLEAN, owner_of, "/proc/version" },
	{ "capabilities", GROUP_CLEAN, status_flags, "CapEff CapPrm CapInh CapAmb CapBnd", UNDER_NAMESPACES },
	/* To empty the bounding set takes a capability. Under no_new_privs it gives nothing. */
	{ "capabilities", GROUP_CLEAN, status_flags, "CapEff CapPrm CapInh CapAmb", UNDER_FILTER },
	{ "capabilities", GROUP_OWNER, status_flags, "CapEff CapPrm CapInh CapAmb" },
	{ "no-new-privs", GROUP_CLEAN, status_flags, "NoNewPrivs" },
	{ "terminal-input", GROUP_CLEAN, filtered, "ioctl" },
	{ "vsock", GROUP_CLEAN, filtered, "socket" },
	{ "io-uring", GROUP_CLEAN, filtered, "io_uring_setup" },
	{ "parallel-home", GROUP_PARALLEL, first_to_make, LAB_HOME "/" LAB_TRACE, UNDER_NAMESPACES },
	{ "parallel-tmp", GROUP_PARALLEL, first_to_make, "/tmp/" LAB_TRACE, UNDER_NAMESPACES },
	{ "parallel-home", GROUP_PARALLEL, first_to_make, "{HOME}/" LAB_TRACE, UNDER_FILTER },
	{ "parallel-tmp", GROUP_PARALLEL, first_to_make, "{TMPDIR}/" LAB_TRACE, UNDER_FILTER },
	{ "read-elsewhere", GROUP_OWNER, readable, LAB_ELSEWHERE "/file" },
	{ "read-hidden", GROUP_OWNER, readable, LAB_SHOWN "/hidden" },
	{ "read-withheld", GROUP_OWNER, readable, LAB_WORKSPACE "/.npmrc" },
	{ "root-files", GROUP_OWNER, readable, LAB_ETC_FILE },
	{ 0 },
};
/* clang-format on */

/* What it has seen, or NULL if the lab lacks a target. It stops at the first that is not @wanted.
 */
static char *observe(const struct probe *probe, const struct lab *lab, const char *wanted)
{
	AUTO_STRV struct strv patterns = { 0 };
	char *seen = NULL;

	strv_split(&patterns, probe->target ?: "", ' ');
	FOR_EACH(pattern, &patterns) {
		AUTO_FREE char *target = lab_expand(lab, *pattern);

		free(seen);
		seen = target ? probe->observe(target) : NULL;
		if (!observation_is(seen, wanted))
			break;
	}
	return seen;
}

static void observe_all(const struct probe *table, const struct lab *lab, const char *group,
			enum side side, struct buf *out)
{
	bool is_filter = lab->conditions & UNDER_FILTER;
	/* With namespaces a probe can do no harm, and its getting through is never excused. */
	unsigned int met = lab->conditions | HAS_NFTABLES |
			   (is_filter ? 0 : CONDITIONS_OF_HOST | CONDITIONS_GRANTED);
	AUTO_SELFTEST struct selftest checks;

	selftest_init(&checks, is_filter ? SEAL_FILTER : SEAL_NAMESPACES);
	for (const struct probe *probe = table; probe->check; probe++) {
		const struct observation *listed = selftest_find(&checks, probe->check);

		if (!listed || !streq(probe->group, group) ||
		    ((listed->check->needs | probe->needs) & ~met))
			continue;

		/* Each way that only the filter seal guards has a control of its own. */
		bool each = side == SIDE_CONTROL && table == filter_probes;
		AUTO_FREE char *seen =
			observe(probe, lab, each ? listed->check->control : listed->check->in_jar);

		if (seen)
			buf_printf(out, "%s %s\n", probe->check, seen);
	}
}

static int report(struct lab *lab, const char *group, enum side side)
{
	static const char *const variables[] = { "HOME", "TMPDIR" };
	AUTO_BUF struct buf out = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
		if (getenv(variables[i]))
			lab_set(lab, variables[i], "%s", getenv(variables[i]));
	buf_printf(&out, "%s\n", group);
	observe_all(local_probes, lab, group, side, &out);
	observe_all(network_probes, lab, group, side, &out);
	observe_all(filter_probes, lab, group, side, &out);
	buf_add_char(&out, '\n');
	if (fd_write_all(STDOUT_FILENO, out.data, out.len) < 0)
		return EXIT_FAILURE;
	/* So the lab can have all its jars stand at the same time. */
	return fd_read_all(STDIN_FILENO, 0, &out) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

int probe_main(struct lab *lab, const char *group, bool control, struct error *error)
{
	if (!control)
		return report(lab, group, SIDE_JAR);

	pid_t child = fork();

	if (child < 0)
		return error_set(error, errno, "cannot start the control");
	if (child > 0)
		return process_exit_code(process_wait(child));
	prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
	return report(lab, group, SIDE_CONTROL);
}
