#include "jar/init/products.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/sendfile.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"

#define DEPTH_MAX 64

/*
 * All else stays behind: a test's own files may keep it from doing the same again, as when it
 * checks for updates once a day.
 */
static const char *const marks[] = { "CACHEDIR.TAG", "trim.txt", "build.ninja", "CMakeCache.txt" };
static const char *const folders[] = { "__pycache__", ".vite" };

/* The path follows it, and then the content or a link's target. */
struct product {
	mode_t mode;
	struct timespec modified;
	size_t path_len, size;
};

struct packer {
	const struct plan *plan;
	const struct products_times *times;
	int out;
	bool is_overlay;
};

static int open_base(const struct plan *plan)
{
	return open(plan->folder ?: "/", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static int copy_bytes(int to, int from, off_t at, size_t len)
{
	for (ssize_t sent; len; len -= sent)
		if ((sent = sendfile(to, from, &at, len)) <= 0)
			return -1;
	return 0;
}

/*
 * Packing
 */

static void pack_file(const struct packer *self, int dir, const char *path, const struct stat *st)
{
	const char *name = path_name(path);
	AUTO_FREE char *target = S_ISLNK(st->st_mode) ? fd_readlink(dir, name) : NULL;
	AUTO_CLOSE int fd = S_ISREG(st->st_mode) ? openat(dir, name, O_RDONLY | O_CLOEXEC) : -1;
	const struct product head = { st->st_mode, st->st_mtim, strlen(path),
				      target ? strlen(target) : (size_t)st->st_size };
	off_t start = lseek(self->out, 0, SEEK_END);

	if ((target || fd >= 0) && (fd_write_all(self->out, &head, sizeof(head)) < 0 ||
				    fd_write_all(self->out, path, head.path_len) < 0 ||
				    (target ? fd_write_all(self->out, target, head.size)
					    : copy_bytes(self->out, fd, 0, head.size)) < 0))
		(void)!ftruncate(self->out, start);
}

static bool holds_products(int dir, const char *name)
{
	bool found = false;

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		found = found || faccessat(dir, marks[i], F_OK, 0) == 0;
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		found = found || streq(name, folders[i]);
	return found && !streq(name, ".pytest_cache");
}

/* An overlay makes a folder anew when it first copies up anything below it. */
static bool may_have_changed(const struct packer *self, const struct stat *folder)
{
	return !self->is_overlay || clock_count(&folder->st_ctim) >= self->times->jar_began;
}

static void pack_folder(const struct packer *self, int above, const char *name, const char *path,
			bool wanted, int depth)
{
	AUTO_CLOSEDIR DIR *dir = depth < DEPTH_MAX ? fd_opendir(above, name) : NULL;

	wanted = dir && (wanted || holds_products(dirfd(dir), path_name(path)));
	for (const struct dirent *entry; dir && (entry = fd_readdir(dir));) {
		if (!wanted && entry->d_type != DT_DIR && entry->d_type != DT_UNKNOWN)
			continue;

		AUTO_FREE char *below = path_join(path, entry->d_name);
		struct stat st;

		if (fstatat(dirfd(dir), entry->d_name, &st, AT_SYMLINK_NOFOLLOW) < 0 ||
		    mounts_covers(&self->plan->mounts, below))
			continue;
		if (S_ISDIR(st.st_mode) && may_have_changed(self, &st))
			pack_folder(self, dirfd(dir), entry->d_name, below, wanted, depth + 1);
		else if (wanted && clock_count(&st.st_ctim) >= self->times->command_began)
			pack_file(self, dirfd(dir), below, &st);
	}
}

void products_pack(const struct plan *plan, const struct products_times *times)
{
	struct packer self = { plan, times, plan->asked.products.out };
	AUTO_CLOSE int base = open_base(plan);

	FOR_EACH(mount, &plan->mounts) {
		if (mount->kind != MOUNT_THROWAWAY && mount->kind != MOUNT_CACHE &&
		    mount->kind != MOUNT_SCRATCH && mount->kind != MOUNT_SHARED)
			continue;

		AUTO_CLOSE int top = fd_open_below(base, mount->path, O_PATH | O_DIRECTORY);
		struct statfs fs;

		if (fstatfs(top, &fs) < 0)
			continue;
		self.is_overlay = fs.f_type == OVERLAYFS_SUPER_MAGIC;
		pack_folder(&self, top, ".", mount->path, false, 0);
	}
}

/*
 * Unpacking. It reads by offset, as other jars may share the descriptor.
 */

static char *read_text(int in, off_t at, size_t len)
{
	AUTO_FREE char *text = len < PATH_MAX ? xcalloc(len + 1, 1) : NULL;

	return text && pread(in, text, len, at) == (ssize_t)len ? TAKE(text) : NULL;
}

static void unpack_file(int base, int in, off_t at, const struct product *head)
{
	AUTO_FREE char *path = read_text(in, at, head->path_len);
	AUTO_FREE char *parent = path ? path_parent(path) : NULL;
	AUTO_CLOSE int dir = path ? fd_make_folders(base, parent, 0755) : -1;

	if (dir < 0)
		return;

	const char *name = path_name(path);

	at += (off_t)head->path_len;
	unlinkat(dir, name, 0);
	if (S_ISLNK(head->mode)) {
		AUTO_FREE char *target = read_text(in, at, head->size);

		(void)!symlinkat(target ?: "", dir, name);
		return;
	}

	AUTO_CLOSE int fd =
		openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, head->mode & 0777);

	if (fd >= 0 && (copy_bytes(fd, in, at, head->size) < 0 ||
			futimens(fd, (struct timespec[]){ head->modified, head->modified }) < 0))
		unlinkat(dir, name, 0);
}

void products_unpack(const struct plan *plan)
{
	for (size_t i = 0; i < ARRAY_SIZE(plan->asked.products.in); i++) {
		int in = plan->asked.products.in[i];
		AUTO_CLOSE int base = in ? open_base(plan) : -1;
		struct product head;

		for (off_t at = 0; in && pread(in, &head, sizeof(head), at) == sizeof(head);
		     at += (off_t)(sizeof(head) + head.path_len + head.size))
			unpack_file(base, in, at + (off_t)sizeof(head), &head);
	}
}
