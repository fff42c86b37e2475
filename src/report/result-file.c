#include "report/result-file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

/* The descriptor that a name like /dev/stdout stands for, or -1. */
static int named_descriptor(const char *path)
{
	const char *number = text_after(path, "/dev/fd/") ?: text_after(path, "/proc/self/fd/");
	uint64_t fd;

	if (streq(path, "/dev/stdout") || streq(path, "-"))
		return STDOUT_FILENO;
	if (streq(path, "/dev/stderr"))
		return STDERR_FILENO;
	return number && text_to_number(number, INT_MAX, &fd) ? (int)fd : -1;
}

static int share_descriptor(struct result_file *file, int fd)
{
	file->stream = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (file->stream >= 0 && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
		return 0;
	errno = EBADF;
	return -1;
}

/* If belljar is killed, an earlier run's file must not stand for this run. */
static int remove_earlier(struct result_file *file)
{
	if (unlinkat(file->dir, file->name, 0) == 0 || errno == ENOENT)
		return 0;
	if (errno != EBUSY)
		return -1;
	/* It is a mount point, as a container's volume can be. */
	file->stream = openat(file->dir, file->name, O_WRONLY | O_TRUNC | O_CLOEXEC);
	return file->stream < 0 ? -1 : 0;
}

/* The folder is held from now on, so no link that the command makes can move the file. */
static int open_folder(struct result_file *file)
{
	AUTO_FREE char *cwd = *file->path == '/' ? NULL : getcwd(NULL, 0);
	AUTO_FREE char *full = path_join(cwd ?: "/proc/self/cwd", file->path);
	AUTO_FREE char *real = path_resolve(full, NULL);
	AUTO_FREE char *folder = real ? path_parent(real) : NULL;
	AUTO_DRAFT struct draft probe = DRAFT_INIT;

	if (!real || (access(real, W_OK) < 0 && errno != ENOENT))
		return -1;
	if (file->path[strlen(file->path) - 1] == '/') {
		errno = EISDIR;
		return -1;
	}
	file->name = xstrdup(path_name(real));
	file->dir = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (file->dir < 0 && errno == ENOENT) {
		AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);

		file->dir = fd_make_folders(root, folder, 0777);
	}
	if (file->dir < 0 || draft_open(&probe, file->dir, 0600) < 0)
		return -1;
	return remove_earlier(file);
}

static int open_target(struct result_file *file)
{
	int fd = named_descriptor(file->path);
	struct stat st;

	if (!*file->path) {
		errno = ENOENT;
		return -1;
	}
	if (fd >= 0)
		return share_descriptor(file, fd);
	if (stat(file->path, &st) < 0 || S_ISREG(st.st_mode))
		return open_folder(file);
	file->stream = open(file->path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
	return file->stream < 0 ? -1 : 0;
}

static int fail(const struct result_file *file, struct error *error)
{
	error_set(error, errno, "%s: cannot write %s", file->option, file->path);
	if (errno == ENOSPC || errno == EDQUOT)
		return error_remedy(error, "free some space and run again");
	return error_remedy(error, "name a file in a folder that you may write to");
}

int result_file_open(struct result_file *file, const char *option, const char *path,
		     struct error *error)
{
	*file = (struct result_file){ .option = option, .path = path, .dir = -1, .stream = -1 };
	if (!path || open_target(file) == 0)
		return 0;
	fail(file, error);
	result_file_close(file);
	return -1;
}

bool result_file_is_stdout(const struct result_file *file)
{
	return file->path && named_descriptor(file->path) == STDOUT_FILENO;
}

static int write_line(int fd, const struct buf *content)
{
	return fd_write_all(fd, content->data, content->len) < 0 ? -1 : fd_write_all(fd, "\n", 1);
}

int result_file_write(struct result_file *file, const struct buf *content, struct error *error)
{
	AUTO_DRAFT struct draft draft = DRAFT_INIT;

	if (!file->path)
		return 0;
	if (file->stream >= 0)
		return write_line(file->stream, content) < 0 ? fail(file, error) : 0;
	if (draft_open(&draft, file->dir, 0666) < 0 || write_line(draft.fd, content) < 0 ||
	    draft_commit(&draft, file->name, NULL) < 0)
		return fail(file, error);
	return 0;
}

void result_file_close(struct result_file *file)
{
	fd_close(&file->dir);
	fd_close(&file->stream);
	free(TAKE(file->name));
	file->path = NULL;
}
