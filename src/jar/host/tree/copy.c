#include "jar/host/tree/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <pthread.h>
#include <sched.h>
#include <search.h>
#include <signal.h>
#include <sys/fsuid.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/libc.h"
#include "base/path.h"
#include "base/text.h"
#include "jar/host/signals.h"
#include "jar/protocol.h"

#define THREADS_MAX 8
#define FILES_BETWEEN_CHECKS 256

/* The threads share a stack of folders that exist in the copy but are still empty. */
struct copier {
	struct tree *tree;
	bool remember;
	uint64_t deadline;
	int from, to; /* the two tops */

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct strv folders;
	unsigned int busy;
	void *linked; /* a tsearch() tree of struct linked_file */
	struct error *error;
};

/* One name in a folder, and where it goes. */
struct copy_entry {
	int from, to;
	const char *from_name, *to_name;
	const char *path;
};

/* The first copy of a file that has several names. */
struct linked_file {
	dev_t device;
	ino_t inode;
	char path[];
};

/* tmpfs takes files only from a user whom the jar has mapped. Each thread has its own fsuid. */
static void write_as_jar(const struct copier *copier, bool as_jar)
{
	const struct caller *caller = &copier->tree->plan->caller;
	int saved = errno;

	if (caller->shifted) {
		setfsgid(as_jar ? caller->jar_gid : caller->gid);
		setfsuid(as_jar ? caller->jar_uid : caller->uid);
	}
	errno = saved;
}

/* Notes the host's @source, the content of @from unless that is -1, and how the copy looks now. */
static int remember(struct copier *copier, const char *path, int from, const struct stat *source,
		    int dir, const char *name)
{
	struct tree *tree = copier->tree;
	struct stat st;

	if (!copier->remember)
		return 0;
	if (fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) < 0)
		return -1;

	struct original original = originals_describe(
		&tree->originals, path, from >= 0 && tree_carries(tree, path) ? from : -1, source);

	original.copy = stamp_of(&st);
	/* Under another of its names, the file may still be being filled, or gain a link. */
	if (S_ISREG(source->st_mode) && source->st_nlink > 1) {
		original.copy.size = original.host.size;
		original.copy.mtime = original.host.mtime;
		original.copy.ctime = 0;
	}
	pthread_mutex_lock(&copier->lock);
	*LIST_ADD(&tree->originals) = original;
	pthread_mutex_unlock(&copier->lock);
	return 0;
}

/* An outer jar's filter may refuse the set-id bits, which mean nothing on this tmpfs anyway. */
static int set_mode_and_times(int fd, mode_t mode, const struct stat *st)
{
	if (mode && fchmod(fd, mode) < 0 && fchmod(fd, mode & ~(S_ISUID | S_ISGID)) < 0)
		return -1;
	return futimens(fd, (struct timespec[]){ st->st_atim, st->st_mtim });
}

static int compare_linked(const void *a, const void *b)
{
	return memcmp(a, b, offsetof(struct linked_file, path));
}

static int create_file(const struct copy_entry *entry, const struct stat *st)
{
	return openat(entry->to, entry->to_name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
		      st->st_mode & ACCESSPERMS);
}

/* Links to the copy under an earlier name, and sets *@is_link; else creates the file. */
static int create_or_link(struct copier *copier, const struct copy_entry *entry,
			  const struct stat *st, bool *is_link)
{
	AUTO_FREE struct linked_file *file = xcalloc(1, sizeof(*file) + strlen(entry->path) + 1);
	int fd = -1;

	file->device = st->st_dev;
	file->inode = st->st_ino;
	memcpy(file->path, entry->path, strlen(entry->path) + 1);
	pthread_mutex_lock(&copier->lock);

	struct linked_file **first = tsearch(file, &copier->linked, compare_linked);

	if (first && *first == file)
		file = NULL;
	else if (first)
		*is_link = linkat(copier->to, (*first)->path, entry->to, entry->to_name, 0) == 0;
	if (!*is_link)
		fd = create_file(entry, st);
	pthread_mutex_unlock(&copier->lock);
	return fd;
}

/* A file that the caller cannot read stays unreadable, and empty. */
static int copy_file(struct copier *copier, const struct copy_entry *entry)
{
	AUTO_CLOSE int from = openat(entry->from, entry->from_name,
				     O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat st = { 0 };

	if (from < 0 ? errno != EACCES : fstat(from, &st) < 0)
		return -1;
	write_as_jar(copier, true);

	bool is_link = false;
	AUTO_CLOSE int to = st.st_nlink > 1 ? create_or_link(copier, entry, &st, &is_link)
					    : create_file(entry, &st);
	mode_t special = st.st_mode & (S_ISUID | S_ISGID | S_ISVTX) ? st.st_mode & ALLPERMS : 0;
	bool done = to >= 0 && (from < 0 || (file_copy_bytes(from, to, &st) == 0 &&
					     set_mode_and_times(to, special, &st) == 0));

	write_as_jar(copier, false);
	if (!done && !is_link)
		return -1;
	/* The digest is the copy's: the host's file may change while it is read. */
	return remember(copier, entry->path, from < 0 ? -1 : to, &st, entry->to, entry->to_name);
}

static int copy_link_or_fifo(struct copier *copier, const struct copy_entry *entry,
			     const struct stat *st)
{
	AUTO_FREE char *target =
		S_ISLNK(st->st_mode) ? fd_readlink(entry->from, entry->from_name) : NULL;

	if (S_ISLNK(st->st_mode) && !target)
		return -1;
	write_as_jar(copier, true);

	int result = target ? symlinkat(target, entry->to, entry->to_name)
			    : mkfifoat(entry->to, entry->to_name, st->st_mode & ACCESSPERMS);

	if (result == 0)
		result = utimensat(entry->to, entry->to_name,
				   (struct timespec[]){ st->st_atim, st->st_mtim },
				   AT_SYMLINK_NOFOLLOW);
	write_as_jar(copier, false);
	if (result < 0)
		return -1;

	AUTO_CLOSE int copy = tree_carries(copier->tree, entry->path)
				      ? fd_open_below(entry->to, entry->to_name, O_PATH)
				      : -1;

	return remember(copier, entry->path, copy, st, entry->to, entry->to_name);
}

static int make_folder(struct copier *copier, const struct copy_entry *entry, bool fill)
{
	write_as_jar(copier, true);

	int result = mkdirat(entry->to, entry->to_name, 0755);

	write_as_jar(copier, false);
	if (result < 0 || !fill)
		return result;
	pthread_mutex_lock(&copier->lock);
	strv_add(&copier->folders, entry->path);
	pthread_cond_signal(&copier->changed);
	pthread_mutex_unlock(&copier->lock);
	return 0;
}

/* Sockets and devices are left out. @type is a DT_ value. */
static int copy_one(struct copier *copier, const struct copy_entry *entry, unsigned char type)
{
	struct stat st;

	if (type != DT_REG && type != DT_DIR) {
		if (fstatat(entry->from, entry->from_name, &st, AT_SYMLINK_NOFOLLOW) < 0)
			return -1;
		type = IFTODT(st.st_mode);
	}
	if (tree_override(copier->tree, entry->path))
		return 0;
	/* Of what another mount covers, only a folder's name is needed, for its parent's times. */
	if (tree_is_covered(copier->tree, entry->path))
		return type == DT_DIR ? make_folder(copier, entry, false) : 0;
	if (type == DT_REG)
		return copy_file(copier, entry);
	if (type == DT_DIR)
		return make_folder(copier, entry, true);
	return type == DT_LNK || type == DT_FIFO ? copy_link_or_fifo(copier, entry, &st) : 0;
}

/*
 * Folders, and the threads that fill them
 */

static int fail(struct copier *copier, const char *path, int code)
{
	AUTO_FREE char *full = path_join(copier->tree->mount->path, path);

	pthread_mutex_lock(&copier->lock);
	if (!copier->error->what)
		error_set(copier->error, code, "cannot copy %s into the jar", full);
	pthread_mutex_unlock(&copier->lock);
	return -1;
}

/* A chroot in the workspace may have these mounted, and their files have no end. */
static bool is_kernel_folder(int fd)
{
	struct statfs fs;

	return fstatfs(fd, &fs) == 0 && (fs.f_type == PROC_SUPER_MAGIC || fs.f_type == SYSFS_MAGIC);
}

static int copy_entries(struct copier *copier, const char *path, DIR *from, int to)
{
	size_t count = 0;

	for (const struct dirent *found; (found = fd_readdir(from));) {
		AUTO_FREE char *child = path_join(path, found->d_name);
		const struct copy_entry entry = { dirfd(from), to, found->d_name, found->d_name,
						  child };

		if (count++ % FILES_BETWEEN_CHECKS == 0 && signals_or_deadline(copier->deadline))
			return fail(copier, "", ECANCELED);
		/* A file may vanish while we copy, and a folder may be listed but not searched. */
		if (copy_one(copier, &entry, found->d_type) < 0 && errno != ENOENT &&
		    errno != EACCES)
			return fail(copier, child, errno);
	}
	return errno ? fail(copier, path, errno) : 0;
}

/* A folder that the caller cannot read must not pass for an empty one. */
static int close_folder(struct copier *copier, const char *path, int to)
{
	write_as_jar(copier, true);

	int result = errno == EACCES ? fchmod(to, 0) : 0;

	write_as_jar(copier, false);
	if (result == 0)
		result = remember(copier, path, -1, &(struct stat){ .st_mode = S_IFDIR }, to, "");
	return result < 0 ? fail(copier, path, errno) : 0;
}

static int fill_folder(struct copier *copier, const char *path)
{
	AUTO_CLOSE int to = fd_open_below(copier->to, path, O_RDONLY | O_DIRECTORY);
	AUTO_CLOSE int from =
		to < 0 ? -1 : fd_open_below(copier->from, path, O_RDONLY | O_DIRECTORY);
	struct stat st;

	if (from < 0 && to >= 0 && *path && (errno == EACCES || errno == ENOENT))
		return close_folder(copier, path, to);
	if (from < 0 || fstat(from, &st) < 0)
		return fail(copier, path, errno);
	if (!is_kernel_folder(from)) {
		AUTO_CLOSEDIR DIR *listing = fdopendir(fd_take(&from));

		if (!listing)
			return fail(copier, path, errno);
		if (copy_entries(copier, path, listing, to) < 0)
			return -1;
	}

	/* The jar's user now owns a folder that the caller could read, perhaps as a stranger. */
	write_as_jar(copier, true);

	int result = set_mode_and_times(to, (st.st_mode & ALLPERMS) | S_IRUSR | S_IXUSR, &st);

	write_as_jar(copier, false);
	return result < 0 || remember(copier, path, -1, &st, to, "") < 0 ? fail(copier, path, errno)
									 : 0;
}

static void *work(void *data)
{
	struct copier *copier = data;

	pthread_mutex_lock(&copier->lock);
	while (!copier->error->what && (copier->folders.len || copier->busy)) {
		if (!copier->folders.len) {
			pthread_cond_wait(&copier->changed, &copier->lock);
			continue;
		}

		AUTO_FREE char *path = copier->folders.items[--copier->folders.len];

		copier->busy++;
		pthread_mutex_unlock(&copier->lock);
		fill_folder(copier, path);
		pthread_mutex_lock(&copier->lock);
		copier->busy--;
	}
	pthread_cond_broadcast(&copier->changed);
	pthread_mutex_unlock(&copier->lock);
	return NULL;
}

static void copy_folders(struct copier *copier)
{
	pthread_t threads[THREADS_MAX];
	int wanted = 1, count = 0;
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus) == 0)
		wanted = MIN(CPU_COUNT(&cpus), THREADS_MAX);
	/* The others only make it faster, so it is no failure if they cannot be had. */
	while (count < wanted - 1 && pthread_create(&threads[count], NULL, work, copier) == 0)
		count++;
	work(copier);
	while (count)
		pthread_join(threads[--count], NULL);
}

static void *copy_top(void *data)
{
	struct copier *copier = data;
	const struct tree *tree = copier->tree;
	const struct copy_entry top = { AT_FDCWD, tree->slot, tree->mount->path, tree_name(tree),
					"" };

	if (copy_one(copier, &top, IFTODT(tree->mount->mode)) < 0) {
		fail(copier, "", errno);
	} else if (S_ISDIR(tree->mount->mode)) {
		AUTO_CLOSE int from = open(tree->mount->path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
		AUTO_CLOSE int to =
			from < 0 ? -1 : openat(tree->slot, tree_name(tree), O_PATH | O_CLOEXEC);

		copier->from = from;
		copier->to = to;
		if (to < 0)
			fail(copier, "", errno);
		else
			copy_folders(copier);
	}
	return NULL;
}

/* A change of fsuid clears a thread's parent-death signal, so the main one comes second. */
static void run_aside(struct copier *copier)
{
	pid_t parent = getppid();
	int death_signal = 0;
	pthread_t thread;

	if (pthread_create(&thread, NULL, copy_top, copier) == 0) {
		pthread_join(thread, NULL);
		return;
	}
	prctl(PR_GET_PDEATHSIG, &death_signal);
	copy_top(copier);
	prctl(PR_SET_PDEATHSIG, death_signal, 0, 0, 0);
	if (death_signal && getppid() != parent)
		kill(getpid(), death_signal);
}

int tree_copy(struct tree *tree, bool remember_originals, uint64_t deadline, struct error *error)
{
	struct copier copier = {
		.tree = tree,
		.remember = remember_originals,
		.deadline = deadline,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.error = error,
	};
	mode_t mask = umask(0);

	run_aside(&copier);
	umask(mask);
	strv_clear(&copier.folders);
	tdestroy(copier.linked, free);
	originals_sort(&tree->originals);
	tree->originals.whole = true;
	if (!error->what)
		return 0;
	/* No fault of the path's: advice_add() knows these. */
	if (error->code == EMFILE || error->code == ENFILE || error->code == ENOMEM)
		return -1;
	if (tree_lacks_disk_space(tree, error->code))
		return error_remedy(
			error,
			"set TMPDIR to a folder on a disk with room for a copy, or --hide what the command does not need");
	if (error->code == ENOSPC)
		return error_remedy(
			error,
			"pass a larger --tmpfs-size, or --hide what the command does not need");
	return error_remedy(error, "mend that path, or leave it out with --hide");
}
