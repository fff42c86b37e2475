#include "plan/system.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#define SPARE_HOME "/home/belljar"
#define CGROUP_FOLDER "/sys/fs/cgroup"
#define CGROUP_WHY "runtimes size themselves by its limits"

/* clang-format off */
static const char *const system_folders[] = {
	"/usr", "/etc", "/opt", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32",
};

/*
 * Stores, databases, and what packages build from them as they are installed. Never the folders
 * above: beside these lie the sockets of daemons, their data, and the passwords of debconf. Nor
 * apt's lists, whose names are URLs, which may hold a token.
 */
static const char *const package_folders[] = {
	"/nix/store", "/nix/var/nix/profiles", "/run/current-system", "/gnu/store",
	"/var/guix/profiles", "/snap", "/home/linuxbrew/.linuxbrew", "/var/lib/dpkg",
	"/var/lib/rpm", "/var/lib/pacman", "/var/lib/ca-certificates", "/var/lib/gems",
	"/var/lib/ghc", "/var/lib/texmf", "/var/usrlocal", "/var/db/pkg", "/var/lib/alternatives",
	"/var/cache/fontconfig", "/var/cache/man", "/var/lib/sgml-base",
	"/var/lib/aspell", "/var/lib/ispell", "/var/lib/dictionaries-common",
	"/var/cache/dictionaries-common", "/var/cache/cracklib", "/var/lib/mecab",
	"/var/lib/ghostscript", "/var/lib/libreoffice", "/var/lib/ieee-data", "/var/lib/usbutils",
};

/* A server that a test starts writes here whatever it is told. Empty, where the host has them. */
static const char *const server_folders[] = {
	"/var/lib/mysql-files", "/var/lib/nginx", "/var/lib/nginx/tmp", "/var/cache/nginx",
	"/var/log/nginx", "/var/lib/php/sessions", "/var/lib/php/session",
};

/* What programs take for granted: an empty folder, or a link. */
static const struct {
	const char *path, *target;
} expected[] = {
	{ "/home" }, { "/media" }, { "/mnt" }, { "/srv" },
	{ "/var/cache" }, { "/var/lib" }, { "/var/log" }, { "/var/mail" }, { "/var/spool" },
	{ "/var/log/postgresql" }, { "/run/mysqld" },
	{ "/run/shm", "../dev/shm" },
	{ "/dev/log", SYSTEM_LOG_SOCKET },
	{ "/var/lib/dbus/machine-id", "/etc/machine-id" },
};

/* The hierarchies of cgroup v1 from which runtimes read their limits. */
static const char *const limit_controllers[] = { "cpu", "cpuacct", "cpuset", "memory", "pids" };

static const char *const shared_folders[] = {
	"/tmp", "/var/tmp", "/var/lib", "/dev/shm", "/run", "/home", "/srv", "/mnt", "/media",
	"/proc", "/sys", "/etc", "/opt", "/usr/local", "/usr/bin", "/usr/sbin", "/usr/lib",
	"/usr/share", "/usr/games", "/bin", "/sbin", "/lib", "/root",
};

static const char *const home_folders[] = {
	".cache", ".config", ".local", ".local/share", ".local/state",
};

static const char *const devices[] = {
	"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty",
};

struct own_entry {
	const char *path;
	enum mount_kind kind;
	mode_t mode;
	const char *text;
	const char *why;
};

/* All that the filter seal has of the next table, and of the kernel's files. */
static const struct own_entry own_without_mounts[] = {
	{ "/tmp", MOUNT_SCRATCH, 01777, .why = "scratch" },
	{ "/dev/shm", MOUNT_SCRATCH, 01777, .why = "scratch" },
	{ JAR_RUNTIME_DIR, MOUNT_SCRATCH, 0700, .why = "XDG_RUNTIME_DIR" },
	{ SYSTEM_OWN_FOLDER, MOUNT_SCRATCH, 0755, .why = "scratch" },
	{ "/proc", MOUNT_PROC, .why = "the host's" },
	{ "/sys", MOUNT_SYS, .why = "the host's" },
	{ "/dev/pts", MOUNT_PTS, .why = "the host's" },
	{ "/dev/ptmx", MOUNT_DEVICE, .text = "/dev/ptmx", .why = "a minimal /dev" },
};

static const struct own_entry own[] = {
	{ "/tmp", MOUNT_SCRATCH, 01777, .why = "scratch" },
	{ "/var/tmp", MOUNT_SCRATCH, 01777, .why = "scratch" },
	{ "/dev/shm", MOUNT_SCRATCH, 01777, .why = "scratch" },
	{ "/run", MOUNT_SCRATCH, 0755, .why = "scratch" },
	{ "/run/lock", MOUNT_FOLDER, 01777, .why = "scratch" },
	{ JAR_RUNTIME_DIR, MOUNT_FOLDER, 0700, .why = "XDG_RUNTIME_DIR" },
	{ "/run/postgresql", MOUNT_FOLDER, 0755, .why = "where PostgreSQL puts its socket" },
	{ "/var/run", MOUNT_LINK, .text = "../run", .why = "an older name" },
	{ "/var/lock", MOUNT_LINK, .text = "../run/lock", .why = "an older name" },
	{ "/sys", MOUNT_SYS, 0755, .why = "shows the jar's own network" },
	{ "/dev", MOUNT_HIDE, 0755, .why = "a minimal /dev" },
	{ "/dev/pts", MOUNT_PTS, 0755, .why = "the jar's own terminals" },
	{ "/dev/ptmx", MOUNT_LINK, .text = "pts/ptmx", .why = "a minimal /dev" },
	{ "/dev/fd", MOUNT_LINK, .text = "/proc/self/fd", .why = "a minimal /dev" },
	{ "/dev/stdin", MOUNT_LINK, .text = "/proc/self/fd/0", .why = "a minimal /dev" },
	{ "/dev/stdout", MOUNT_LINK, .text = "/proc/self/fd/1", .why = "a minimal /dev" },
	{ "/dev/stderr", MOUNT_LINK, .text = "/proc/self/fd/2", .why = "a minimal /dev" },
};
/* clang-format on */

bool system_holds(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(system_folders); i++)
		if (path_below(path, system_folders[i]))
			return true;
	return path_below(path, "/nix/store") || path_below(path, "/gnu/store");
}

bool system_is_kernel_path(const char *path)
{
	return path_below(path, "/proc") || path_below(path, "/sys") ||
	       (path_below(path, "/dev") && !path_below(path, "/dev/shm"));
}

static bool is_shared_by_all(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(shared_folders); i++)
		if (path_below(shared_folders[i], path))
			return true;
	return system_is_kernel_path(path);
}

bool system_is_shared(const struct plan *plan, const char *path)
{
	if (is_shared_by_all(path))
		return true;
	if (!plan->host_home)
		return false;
	FOR_EACH(folder, &plan->xdg_folders)
		if (path_below(*folder, path))
			return true;
	return path_below(plan->host_home, path);
}

static bool can_serve_as_home(const struct plan *plan, const char *name)
{
	const char *real = plan->host_home;

	/* passwd has no way to write a colon or a line break. */
	if (!real || strpbrk(name, ":\n") || streq(real, plan->workspace))
		return false;
	if (is_shared_by_all(real) && !streq(real, "/root"))
		return false;

	mode_t type = path_type("/", real);

	/* A folder of the host's has no place to mount on unless it is there already. */
	return type == S_IFDIR ||
	       (!type && !system_holds(real) && !path_below(real, plan->workspace));
}

void system_choose_home(struct plan *plan)
{
	AUTO_FREE char *name = path_join("/", getenv("HOME") ?: "");

	plan->home = can_serve_as_home(plan, name) ? TAKE(name) : xstrdup(SPARE_HOME);
	for (size_t i = 0; plan->host_home && i < ARRAY_SIZE(home_folders); i++) {
		AUTO_FREE char *folder = path_join(plan->host_home, home_folders[i]);

		strv_take(&plan->xdg_folders, path_resolve(folder, NULL) ?: xstrdup(folder));
	}
}

static void add_home(struct plan *plan)
{
	struct mounts *mounts = &plan->mounts;
	AUTO_FREE char *home = mounts_add_route(mounts, plan->home) ?: xstrdup(plan->home);

	mounts_add(mounts, MOUNT_SCRATCH, RANK_JAR, home, "the fresh home")->mode = S_IFDIR | 0700;

	/* A real home that could not serve may lie in a folder that is shown. */
	if (plan->host_home && !streq(plan->host_home, home) &&
	    !streq(plan->host_home, plan->workspace) && !is_shared_by_all(plan->host_home))
		mounts_add_host(mounts, MOUNT_HIDE, RANK_JAR, plan->host_home, "the real home");
}

static void add_device(struct mounts *mounts, const char *path, const char *source, const char *why)
{
	struct mount *device = mounts_add(mounts, MOUNT_DEVICE, RANK_JAR, path, why);

	device->mode = S_IFCHR;
	device->text = xstrdup(source);
}

static void add_devices(struct mounts *mounts)
{
	for (size_t i = 0; i < ARRAY_SIZE(devices); i++)
		if (path_type("/", devices[i]) == S_IFCHR)
			add_device(mounts, devices[i], devices[i], "a minimal /dev");

	/* The jar's /dev/pts lacks the caller's terminal, and ttyname() looks in /dev next. */
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		const char *terminal = ttyname(fd);

		if (terminal) {
			add_device(mounts, "/dev/console", terminal, "the caller's terminal");
			break;
		}
	}
}

/* @controllers is a list such as "cpu,cpuacct". It names the folder, and each of them a link. */
static void add_hierarchy(struct mounts *mounts, const char *controllers)
{
	AUTO_FREE char *folder = path_join(CGROUP_FOLDER, controllers);
	AUTO_STRV struct strv names = { 0 };
	bool wanted = false;

	strv_split(&names, controllers, ',');
	for (size_t i = 0; i < ARRAY_SIZE(limit_controllers); i++)
		wanted |= strv_has(&names, limit_controllers[i]);
	if (!wanted)
		return;
	mounts_add(mounts, MOUNT_CGROUP, RANK_JAR, folder, CGROUP_WHY)->text = xstrdup(controllers);
	for (size_t i = 0; names.len > 1 && i < names.len; i++) {
		AUTO_FREE char *link = path_join(CGROUP_FOLDER, names.items[i]);

		mounts_add(mounts, MOUNT_LINK, RANK_JAR, link, CGROUP_WHY)->text =
			xstrdup(controllers);
	}
}

static void add_cgroups(struct mounts *mounts)
{
	struct statfs fs;

	if (statfs(CGROUP_FOLDER, &fs) < 0)
		return;
	if (fs.f_type == CGROUP2_SUPER_MAGIC)
		mounts_add(mounts, MOUNT_CGROUP, RANK_JAR, CGROUP_FOLDER, CGROUP_WHY);
	if (fs.f_type != TMPFS_MAGIC)
		return;

	AUTO_FREE char *own_groups = file_read(AT_FDCWD, "/proc/self/cgroup", 1 << 20);

	mounts_add(mounts, MOUNT_HIDE, RANK_JAR, CGROUP_FOLDER, CGROUP_WHY);
	for (char *line, *rest = own_groups; (line = strsep(&rest, "\n"));)
		if (strsep(&line, ":") && line)
			add_hierarchy(mounts, strsep(&line, ":"));
}

static void add_own(struct mounts *mounts, const struct own_entry *entries, size_t count)
{
	for (const struct own_entry *entry = entries; entry < entries + count; entry++) {
		struct mount *mount =
			mounts_add(mounts, entry->kind, RANK_JAR, entry->path, entry->why);

		mount->mode = S_IFDIR | (entry->mode ?: 0755);
		mount->text = entry->text ? xstrdup(entry->text) : NULL;
	}
}

static void add_own_mounts(struct plan *plan)
{
	struct mounts *mounts = &plan->mounts;

	add_own(mounts, own, ARRAY_SIZE(own));
	if (plan->settings->proc == PROC_HOST)
		mounts_add(mounts, MOUNT_DEVICE, RANK_JAR, "/proc", "the proc setting")->text =
			xstrdup("/proc");
	else
		mounts_add(mounts, MOUNT_PROC, RANK_JAR, "/proc", "the jar's own processes");
	add_cgroups(mounts);
}

void system_add_mounts(struct plan *plan)
{
	struct mounts *mounts = &plan->mounts;

	for (size_t i = 0; i < ARRAY_SIZE(system_folders); i++)
		mounts_add_host(mounts, MOUNT_READ, RANK_SYSTEM, system_folders[i], "the system");
	for (size_t i = 0; i < ARRAY_SIZE(package_folders); i++)
		mounts_add_host(mounts, MOUNT_READ, RANK_SYSTEM, package_folders[i],
				"installed packages");
	if (plan->seal == SEAL_FILTER)
		add_own(mounts, own_without_mounts, ARRAY_SIZE(own_without_mounts));
	else
		add_own_mounts(plan);
	add_devices(mounts);
	add_home(plan);
}

/* The outermost folder above @path that others may not enter, or NULL. */
static char *find_private_folder(const char *path)
{
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		AUTO_FREE char *folder = xstrndup(path, slash - path);
		struct stat st;

		if (stat(folder, &st) == 0 && !(st.st_mode & S_IXOTH))
			return TAKE(folder);
	}
	return NULL;
}

bool system_is_public(const char *path, const struct stat *st)
{
	AUTO_FREE char *private = find_private_folder(path);

	return !private && (st->st_mode & S_IROTH);
}

/* Root's jar could not pass a private folder of the system's, so that gets a cover that it can. */
static void cover_private_folders(struct plan *plan)
{
	for (size_t i = 0; plan->caller.shifted && i < plan->mounts.len; i++) {
		const struct mount *mount = &plan->mounts.items[i];
		AUTO_FREE char *private = mount->as_owner && system_holds(mount->path)
						  ? find_private_folder(mount->path)
						  : NULL;
		const struct mount *holder = private ? mounts_holder(&plan->mounts, private) : NULL;

		if (holder && !holder->as_owner)
			mounts_add(&plan->mounts, MOUNT_HIDE, RANK_JAR, private,
				   "private, and on the way to a path that is shown");
	}
}

/* Where @path will lie in the jar: a ~/.config that leads to a shown path is a link there too. */
static char *follow_planned_links(const struct mounts *mounts, const char *path)
{
	FOR_EACH(mount, mounts)
		if (mount->kind == MOUNT_LINK && path_below(path, mount->path))
			return path_resolve(path, NULL) ?: xstrdup(path);
	return xstrdup(path);
}

static void add_home_files(struct plan *plan)
{
	static const char identity[] =
		"[user]\n\tname = " JAR_USER "\n\temail = " JAR_USER "@belljar.invalid\n";
	/* Outside, git trusts root's repositories for root. In the jar they look like nobody's. */
	const char *trust = plan->caller.shifted ? "[safe]\n\tdirectory = *\n" : "";
	struct mounts *mounts = &plan->mounts;
	AUTO_FREE char *home = follow_planned_links(mounts, plan->home);

	for (size_t i = 0; i < ARRAY_SIZE(home_folders); i++) {
		AUTO_FREE char *name = path_join(home, home_folders[i]);
		AUTO_FREE char *path = follow_planned_links(mounts, name);

		mounts_add(mounts, path_below(path, home) ? MOUNT_FOLDER : MOUNT_SCRATCH,
			   RANK_ROUTE, path, "an XDG folder");
	}

	/* Not ~/.gitconfig, so that one that is shown or written takes precedence. */
	AUTO_FREE char *name = path_join(home, ".config/git/config");
	AUTO_FREE char *path = follow_planned_links(mounts, name);

	mounts_add(mounts, MOUNT_FILE, RANK_ROUTE, path, "a git identity")->text =
		xasprintf("%s%s", identity, trust);
}

/* Whether something else is planned at @path, or a link on the way to it. */
static bool is_taken(const struct mounts *mounts, const char *path)
{
	FOR_EACH(mount, mounts) {
		const char *rest = path_below(path, mount->path);

		if (rest && (!*rest || mount->kind == MOUNT_LINK))
			return true;
	}
	return false;
}

static void add_expected_places(struct mounts *mounts)
{
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		const char *target = expected[i].target;

		if (!is_taken(mounts, expected[i].path))
			mounts_add(mounts, target ? MOUNT_LINK : MOUNT_FOLDER, RANK_JAR,
				   expected[i].path, "programs expect it")
				->text = target ? xstrdup(target) : NULL;
	}
	for (size_t i = 0; i < ARRAY_SIZE(server_folders); i++)
		if (path_type("/", server_folders[i]) == S_IFDIR &&
		    !is_taken(mounts, server_folders[i]))
			mounts_add(mounts, MOUNT_SCRATCH, RANK_TOOL, server_folders[i],
				   "a server writes there");
}

/* Builds and tests make folders beside the checkout, as in `git worktree add ../other`. */
static void add_room_beside_workspace(struct plan *plan)
{
	AUTO_FREE char *parent = path_parent(plan->workspace);

	if (!mounts_holder(&plan->mounts, parent) && !is_shared_by_all(parent) &&
	    access(parent, W_OK) == 0)
		mounts_add(&plan->mounts, MOUNT_SCRATCH, RANK_JAR, parent, "beside the workspace");
}

void system_finish_mounts(struct plan *plan)
{
	add_room_beside_workspace(plan);
	if (plan->seal == SEAL_NAMESPACES)
		add_expected_places(&plan->mounts);
	add_home_files(plan);
	cover_private_folders(plan);
}
