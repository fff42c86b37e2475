/*
 * What Landlock lets the command do with the host's files. It only adds rights: to leave a *gap* in
 * a folder, each of the other entries is granted on its own.
 */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/landlock.h"
#include "base/path.h"
#include "base/strv.h"
#include "base/text.h"
#include "jar/filter/set-up.h"
#include "plan/caches.h"
#include "plan/filter/fit.h"

struct grants {
	struct ruleset ruleset;
	struct strv gaps;
	struct error *error;
};

/* As their owner, uid 0 needs no capability to read the keys and passwords that lie here. */
static const struct {
	const char *folder;
	int depth;
} roots_own[] = { { "/etc", 16 }, { "/usr/local/etc", 16 }, { "/opt", 2 } };

static void grants_clear(struct grants *self)
{
	strv_clear(&self->gaps);
	fd_close(&self->ruleset.fd);
}

/* NOLINTNEXTLINE(misc-no-recursion): @depth bounds it. */
static void add_private_gaps(struct grants *self, const char *folder, int depth)
{
	AUTO_CLOSEDIR DIR *listing = depth ? fd_opendir(AT_FDCWD, folder) : NULL;

	for (const struct dirent *entry; listing && (entry = fd_readdir(listing));) {
		struct stat st;

		if (entry->d_type == DT_LNK ||
		    fstatat(dirfd(listing), entry->d_name, &st, AT_SYMLINK_NOFOLLOW) < 0)
			continue;

		AUTO_FREE char *path = path_join(folder, entry->d_name);

		if (!(st.st_mode & (S_ISDIR(st.st_mode) ? S_IXOTH : S_IROTH)))
			strv_add(&self->gaps, path);
		else if (S_ISDIR(st.st_mode))
			add_private_gaps(self, path, depth - 1);
	}
}

static void add_gaps(struct grants *self, const struct plan *plan)
{
	FOR_EACH(mount, &plan->mounts)
		if (mount->kind == MOUNT_HIDE || mount->kind == MOUNT_SCRATCH ||
		    mount->kind == MOUNT_LASTING)
			strv_add(&self->gaps, mount->path);
	/* The others are in a copy for the sake of a tool, and their originals hold no secret. */
	FOR_EACH(override, &plan->overrides)
		if (override->withheld || !override->text)
			strv_add(&self->gaps, override->path);
	for (size_t i = 0; geteuid() == 0 && i < ARRAY_SIZE(roots_own); i++)
		add_private_gaps(self, roots_own[i].folder, roots_own[i].depth);
}

static bool holds_gap(const struct grants *self, const char *path)
{
	FOR_EACH(gap, &self->gaps) {
		const char *rest = path_below(*gap, path);

		if (rest && *rest)
			return true;
	}
	return false;
}

static int fail(struct grants *self, const char *path)
{
	return error_set(self->error, errno, "cannot open %s to the jar", path);
}

/* What init cannot reach, the command cannot either. NOLINTNEXTLINE(misc-no-recursion) */
static int grant(struct grants *self, const char *path, uint64_t access)
{
	AUTO_CLOSE int fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0)
		return errno == ENOENT || errno == EACCES ? 0 : fail(self, path);
	if (!holds_gap(self, path))
		return ruleset_grant(&self->ruleset, fd, access) < 0 ? fail(self, path) : 0;

	AUTO_CLOSEDIR DIR *listing = fd_opendir(fd, ".");

	for (const struct dirent *entry; listing && (entry = fd_readdir(listing));) {
		AUTO_FREE char *child =
			entry->d_type == DT_LNK ? NULL : path_join(path, entry->d_name);

		if (child && !strv_has(&self->gaps, child) && grant(self, child, access) < 0)
			return -1;
	}
	return 0;
}

static uint64_t access_to(const struct mount *mount)
{
	/* The sockets and devices that the user names have to work. */
	uint64_t named = fit_opens_sockets(mount) ? ACCESS_SOCKET : 0;

	if (named && path_below(mount->path, "/dev") && !path_below(mount->path, "/dev/shm"))
		named |= ACCESS_REWRITE;
	switch (mount->kind) {
	case MOUNT_WRITE:
		return mount->moves ? ACCESS_READ | named : ACCESS_ALL;
	case MOUNT_SHARED:
	case MOUNT_LASTING:
		return ACCESS_ALL;
	case MOUNT_READ:
		return ACCESS_READ | named;
	case MOUNT_THROWAWAY:
	case MOUNT_CACHE:
	case MOUNT_SYS:
		return ACCESS_READ;
	case MOUNT_PROC:
		/* Many of the kernel's knobs ask only for uid 0. */
		return ACCESS_READ | (geteuid() == 0 ? 0 : ACCESS_REWRITE);
	case MOUNT_DEVICE:
	case MOUNT_PTS:
		return ACCESS_READ | ACCESS_REWRITE;
	default:
		return 0;
	}
}

/* For `> /dev/stdout`. Landlock knows no pipes and sockets, and refuses a rule for one. */
static void grant_descriptor(const struct grants *self, int fd)
{
	int mode = fcntl(fd, F_GETFL) & O_ACCMODE;

	ruleset_grant(&self->ruleset, fd,
		      (mode == O_WRONLY ? 0 : ACCESS_READ) |
			      (mode == O_RDONLY ? 0 : ACCESS_REWRITE));
}

static int grant_mounts(struct grants *self, const struct plan *plan)
{
	/* It is often a link into /run, and a client that cannot read it may not even ask. */
	AUTO_FREE char *resolver = path_resolve("/etc/resolv.conf", NULL);

	FOR_EACH(mount, &plan->mounts) {
		AUTO_FREE char *tree =
			mount->kind == MOUNT_LASTING ? cache_tree(plan, mount) : NULL;
		const char *path = tree ?: mount->kind == MOUNT_DEVICE ? mount->text : mount->path;

		if (access_to(mount) && grant(self, path, access_to(mount)) < 0)
			return -1;
	}
	if (resolver && !mounts_holder(&plan->mounts, resolver))
		return grant(self, resolver, ACCESS_READ);
	return 0;
}

int grants_make(const struct plan *plan, int folder, struct error *error)
{
	AUTO(grants_clear) struct grants self = { .error = error };
	bool has_scopes = landlock_version() >= LANDLOCK_SCOPES;

	/* Which folders can be listed is for calls/listing.c to say. */
	if (ruleset_open(&self.ruleset, ACCESS_ALL & ~ACCESS_LIST,
			 has_scopes ? SCOPE_SIGNALS | SCOPE_ABSTRACT_SOCKETS : 0) < 0 ||
	    ruleset_grant(&self.ruleset, folder, ACCESS_ALL) < 0)
		return error_set(error, errno, "cannot make the jar's Landlock rules");
	add_gaps(&self, plan);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		grant_descriptor(&self, fd);
	FOR_EACH(fd, &plan->kept_fds)
		grant_descriptor(&self, *fd);
	return grant_mounts(&self, plan) < 0 ? -1 : fd_take(&self.ruleset.fd);
}
