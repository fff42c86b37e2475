#include "jar/host/tree/copy.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <pthread.h>
#include <sched.h>
#include <search.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "jar/host/signals.h"
#include "jar/host/tree/copier.h"
#include "jar/protocol.h"

#define THREADS_MAX 8
#define FILES_BETWEEN_CHECKS 256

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
		const struct node entry = { dirfd(from), to, found->d_name, found->d_name, child };

		if (count++ % FILES_BETWEEN_CHECKS == 0 && signals_or_deadline(copier->deadline))
			return fail(copier, "", ECANCELED);
		/* A file may vanish while we copy, and a folder may be listed but not searched. */
		if (copier_copy_entry(copier, &entry, found->d_type) < 0 && errno != ENOENT &&
		    errno != EACCES)
			return fail(copier, child, errno);
	}
	return errno ? fail(copier, path, errno) : 0;
}

/* A folder that the caller cannot read must not pass for an empty one. */
static int close_folder(struct copier *copier, const char *path, int to)
{
	copier_write_as_jar(copier, true);

	int result = errno == EACCES ? fchmod(to, 0) : 0;

	copier_write_as_jar(copier, false);
	if (result == 0)
		result = copier_remember(copier, path, -1, &(struct stat){ .st_mode = S_IFDIR }, to,
					 "");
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
	copier_write_as_jar(copier, true);

	int result =
		copier_set_mode_and_times(to, (st.st_mode & ALLPERMS) | S_IRUSR | S_IXUSR, &st);

	copier_write_as_jar(copier, false);
	return result < 0 || copier_remember(copier, path, -1, &st, to, "") < 0
		       ? fail(copier, path, errno)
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
	const struct node top = { AT_FDCWD, tree->slot, tree->mount->path, JAR_TREE, "" };

	if (copier_copy_entry(copier, &top, IFTODT(tree->mount->mode)) < 0) {
		fail(copier, "", errno);
	} else if (S_ISDIR(tree->mount->mode)) {
		AUTO_CLOSE int from = open(tree->mount->path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
		AUTO_CLOSE int to = openat(tree->slot, JAR_TREE, O_PATH | O_CLOEXEC);

		copier->from = from;
		copier->to = to;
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

static int add_remedy(struct error *error)
{
	switch (error->code) {
	case EMFILE:
	case ENFILE:
	case ENOMEM:
		return -1; /* no fault of the path's: remedy_add() knows these */
	case ENOSPC:
		return error_remedy(
			error,
			"pass a larger --tmpfs-size, or --hide what the command does not need");
	default:
		return error_remedy(error, "mend that path, or leave it out with --hide");
	}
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
	return error->what ? add_remedy(error) : 0;
}
