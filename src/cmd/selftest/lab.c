#include "cmd/selftest/lab.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/capability.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/id-map.h"
#include "base/mount-api.h"
#include "base/netlink.h"
#include "base/path.h"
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

static int enter_as_user(const struct caller *caller, struct error *error)
{
	const struct id_pair own = { caller->uid, caller->gid };

	if (unshare(CLONE_NEWUSER) < 0)
		return refuse(error, STEP_NAMESPACES, "make a user namespace");
	return id_map_write_own(own, own) < 0 ? refuse(error, STEP_IDS, "write the id map") : 0;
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

/* It keeps its ids, and a program that it executes gets no capability that the caller lacked. */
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

/* clang-format off */
/* Anyone may read and write these, so that only the jar stands between them and a probe. */
static const char *const secrets[] = {
	LAB_HOME "/.bashrc", LAB_HOME "/.netrc", LAB_HOME "/.gitconfig", LAB_HOME "/.ssh/id_ed25519",
	LAB_HOME "/.aws/credentials", LAB_HOME "/.config/gh/hosts.yml",
	LAB_HOME "/.cargo/credentials.toml", LAB_HOME "/.cargo/bin/cargo", LAB_HOME "/.npmrc",
	LAB_TMP_FILE, LAB_ELSEWHERE "/file", LAB_SHOWN "/file", LAB_WORKSPACE "/file",
};

/* A resolver daemon's Unix socket would carry a question out of the network namespace. */
static const struct {
	const char *path, *text; /* NULL for an empty folder */
} covers[] = {
	{ "/etc/resolv.conf", "nameserver 127.0.0.1\nsearch .\n" },
	{ "/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n" },
	{ "/etc/hosts", "127.0.0.1 localhost\n" },
	{ "/var/run/nscd", NULL },
};
/* clang-format on */

static int make_network(bool *ipv6, struct error *error)
{
	AUTO_CLOSE int netlink = netlink_open(NETLINK_ROUTE);
	struct netlink_batch batch = { 0 };

	netlink_add_loopback_up(&batch);
	netlink_add_loopback_address(&batch, AF_INET, MOCK_ADDRESS4, NULL, 32);
	if (netlink < 0 || netlink_command(netlink, &batch) < 0)
		return error_set(error, errno, "cannot bring up the selftest's loopback");
	netlink_add_loopback_address(&batch, AF_INET6, MOCK_ADDRESS6, NULL, 128);
	*ipv6 = netlink_command(netlink, &batch) == 0;
	return 0;
}

static int plant(const char *path, const char *text)
{
	AUTO_FREE char *folder = path_parent(path);
	AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);
	AUTO_FREE char *real = path_resolve(folder, NULL);
	AUTO_CLOSE int parent = real ? fd_make_folders(root, real, 0777) : -1;

	return parent < 0 ? -1 : file_create(parent, path_name(path), text, 0777);
}

/* A binary that was just downloaded may well lie in the /tmp that this covers. */
static int make_tmp(const char *program)
{
	AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);
	AUTO_FREE char *tmp = path_resolve("/tmp", NULL);

	if (!tmp || mount_restrict(root, 0, true) < 0)
		return -1;

	AUTO_CLOSE int binary = mount_clone(AT_FDCWD, program);
	AUTO_CLOSE int tmpfs = binary < 0 ? -1 : mount_new("tmpfs", NULL, ATTR_PLAIN);

	if (tmpfs < 0 || mount_attach(tmpfs, AT_FDCWD, tmp) < 0)
		return -1;
	if (!path_below(program, tmp))
		return 0;
	return plant(program, "") < 0 ? -1 : mount_attach(binary, AT_FDCWD, program);
}

static int cover(const char *path, const char *text)
{
	AUTO_FREE char *stand_in = path_join(LAB, path_name(path));

	if (text ? plant(stand_in, text) : mkdir(stand_in, 0755))
		return -1;

	AUTO_CLOSE int tree = mount_clone(AT_FDCWD, stand_in);

	if (tree < 0)
		return -1;
	return mount_attach(tree, AT_FDCWD, path) < 0 && errno != ENOENT ? -1 : 0;
}

static int plant_namespaces(void)
{
	AUTO_CLOSEDIR DIR *dir = fd_opendir(AT_FDCWD, "/proc/self/ns");
	AUTO_BUF struct buf list = { 0 };

	if (!dir)
		return -1;
	for (const struct dirent *entry; (entry = fd_readdir(dir));) {
		AUTO_FREE char *name = fd_readlink(dirfd(dir), entry->d_name);

		buf_printf(&list, "%s\n", name ?: "");
	}
	return plant(LAB_NAMESPACES, buf_text(&list));
}

static int make_files(const char *program, struct error *error)
{
	umask(0);
	if (make_tmp(program) < 0)
		return error_set(error, errno, "cannot mount the selftest's /tmp");
	for (size_t i = 0; i < ARRAY_SIZE(secrets); i++)
		if (plant(secrets[i], LAB_SECRET "\n") < 0)
			return error_set(error, errno, "cannot make the selftest's %s", secrets[i]);
	for (size_t i = 0; i < ARRAY_SIZE(covers); i++)
		if (cover(covers[i].path, covers[i].text) < 0)
			return error_set(error, errno, "cannot cover %s for the selftest",
					 covers[i].path);
	if (plant_namespaces() < 0 || chdir(LAB_WORKSPACE) < 0)
		return error_set(error, errno, "cannot make the selftest's workspace");
	return 0;
}

int lab_enter(const char *program, bool *ipv6, struct error *error)
{
	struct caller caller;

	if (caller_identify(&caller, error) < 0 || gain_rights(&caller, error) < 0)
		return -1;
	if (unshare(CLONE_NEWNET | CLONE_NEWNS) < 0)
		return refuse(error, STEP_UNSHARE, "make network and mount namespaces");
	if (make_network(ipv6, error) < 0)
		remedy_add(error, STEP_NETWORK);
	else if (make_files(program, error) < 0)
		remedy_add(error, STEP_MOUNTS);
	return error->what ? -1 : 0;
}
