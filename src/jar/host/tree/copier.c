#include "jar/host/tree/copier.h"

#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <string.h>
#include <sys/fsuid.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"

/* The first copy of a file that has several names. */
struct linked_file {
	dev_t device;
	ino_t inode;
	char path[];
};

void copier_write_as_jar(const struct copier *copier, bool as_jar)
{
	const struct caller *caller = &copier->tree->plan->caller;
	int saved = errno;

	if (caller->shifted) {
		setfsgid(as_jar ? caller->jar_gid : caller->gid);
		setfsuid(as_jar ? caller->jar_uid : caller->uid);
	}
	errno = saved;
}

int copier_remember(struct copier *copier, const char *path, int from, const struct stat *source,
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
int copier_set_mode_and_times(int fd, mode_t mode, const struct stat *st)
{
	if (mode && fchmod(fd, mode) < 0 && fchmod(fd, mode & ~(S_ISUID | S_ISGID)) < 0)
		return -1;
	return futimens(fd, (struct timespec[]){ st->st_atim, st->st_mtim });
}

static int compare_linked(const void *a, const void *b)
{
	return memcmp(a, b, offsetof(struct linked_file, path));
}

static int create_file(const struct node *entry, const struct stat *st)
{
	return openat(entry->to, entry->to_name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
		      st->st_mode & ACCESSPERMS);
}

/* Links to the copy under an earlier name, and sets *@is_link; else creates the file. */
static int create_or_link(struct copier *copier, const struct node *entry, const struct stat *st,
			  bool *is_link)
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
static int copy_file(struct copier *copier, const struct node *entry)
{
	AUTO_CLOSE int from = openat(entry->from, entry->from_name,
				     O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat st = { 0 };

	if (from < 0 ? errno != EACCES : fstat(from, &st) < 0)
		return -1;
	copier_write_as_jar(copier, true);

	bool is_link = false;
	AUTO_CLOSE int to = st.st_nlink > 1 ? create_or_link(copier, entry, &st, &is_link)
					    : create_file(entry, &st);
	mode_t special = st.st_mode & (S_ISUID | S_ISGID | S_ISVTX) ? st.st_mode & ALLPERMS : 0;
	bool done = to >= 0 && (from < 0 || (file_copy_bytes(from, to, &st) == 0 &&
					     copier_set_mode_and_times(to, special, &st) == 0));

	copier_write_as_jar(copier, false);
	if (!done && !is_link)
		return -1;
	/* The digest is the copy's: the host's file may change while it is read. */
	return copier_remember(copier, entry->path, from < 0 ? -1 : to, &st, entry->to,
			       entry->to_name);
}

static int copy_link_or_fifo(struct copier *copier, const struct node *entry, const struct stat *st)
{
	AUTO_FREE char *target =
		S_ISLNK(st->st_mode) ? fd_readlink(entry->from, entry->from_name) : NULL;

	if (S_ISLNK(st->st_mode) && !target)
		return -1;
	copier_write_as_jar(copier, true);

	int result = target ? symlinkat(target, entry->to, entry->to_name)
			    : mkfifoat(entry->to, entry->to_name, st->st_mode & ACCESSPERMS);

	if (result == 0)
		result = utimensat(entry->to, entry->to_name,
				   (struct timespec[]){ st->st_atim, st->st_mtim },
				   AT_SYMLINK_NOFOLLOW);
	copier_write_as_jar(copier, false);
	if (result < 0)
		return -1;

	AUTO_CLOSE int copy = tree_carries(copier->tree, entry->path)
				      ? fd_open_below(entry->to, entry->to_name, O_PATH)
				      : -1;

	return copier_remember(copier, entry->path, copy, st, entry->to, entry->to_name);
}

static int make_folder(const struct copier *copier, const struct node *entry)
{
	copier_write_as_jar(copier, true);

	int result = mkdirat(entry->to, entry->to_name, 0755);

	copier_write_as_jar(copier, false);
	return result;
}

static int queue_folder(struct copier *copier, const struct node *entry)
{
	if (make_folder(copier, entry) < 0)
		return -1;
	pthread_mutex_lock(&copier->lock);
	strv_add(&copier->folders, entry->path);
	pthread_cond_signal(&copier->changed);
	pthread_mutex_unlock(&copier->lock);
	return 0;
}

int copier_copy_entry(struct copier *copier, const struct node *entry, unsigned char type)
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
		return type == DT_DIR ? make_folder(copier, entry) : 0;
	if (type == DT_REG)
		return copy_file(copier, entry);
	if (type == DT_DIR)
		return queue_folder(copier, entry);
	return type == DT_LNK || type == DT_FIFO ? copy_link_or_fifo(copier, entry, &st) : 0;
}
