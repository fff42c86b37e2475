#include "jar/filter/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/erase.h"
#include "base/fd.h"
#include "base/libc.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/filter/fit.h"

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
#define NAMES_IN_ORDER 256
#define TRIES 8

/* Until it is locked, another run's sweep takes it for a leftover, and may make its own there. */
static int claim(const char *path)
{
	mode_t mask = umask(0);
	int made = mkdir(path, FOLDER_MODE);

	umask(mask);

	AUTO_CLOSE int fd = made < 0 ? -1 : open(path, FOLDER_FLAGS);
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0)
		return -1;
	/* Where it cannot be locked at all, it cannot be swept either. */
	if ((flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) && st.st_uid == geteuid() &&
	    fd_is_at(fd, AT_FDCWD, path))
		return fd_take(&fd);
	errno = EEXIST;
	return -1;
}

static void set_number(char *path, uint32_t number)
{
	snprintf(path + strlen(path) - FOLDER_DIGITS, FOLDER_DIGITS + 1, "%0*x", FOLDER_DIGITS,
		 number);
}

/*
 * Builds are reused by their path, so the name must be the same in each run: @path, or the first
 * free one after it. The folder takes that once it is locked, and no sweep can get in between.
 * Where it cannot be renamed, it keeps a random name.
 */
static int make_and_lock(char *path)
{
	AUTO_FREE char *wanted = xstrdup(path);
	uint32_t first = strtoul(path + strlen(path) - FOLDER_DIGITS, NULL, 16), number;
	int fd = -1;

	errno = EEXIST;
	for (int i = 0; fd < 0 && i < TRIES && (errno == EEXIST || errno == ENOENT); i++) {
		if (getrandom(&number, sizeof(number), 0) < 0)
			return -1;
		set_number(path, number);
		fd = claim(path);
	}
	for (uint32_t i = 0; fd >= 0 && i < NAMES_IN_ORDER; i++) {
		set_number(wanted, first + i);
		if (renameat2(AT_FDCWD, path, AT_FDCWD, wanted, RENAME_NOREPLACE) == 0) {
			set_number(path, first + i);
			break;
		}
	}
	return fd;
}

int folder_make(const struct plan *plan, struct error *error)
{
	const struct caller *caller = &plan->caller;
	AUTO_CLOSE int fd = make_and_lock(plan->folder);

	/* The copy must inherit neither an access list nor a group. */
	if (fd >= 0 &&
	    (fremovexattr(fd, "system.posix_acl_default") == 0 || errno == ENODATA ||
	     errno == EOPNOTSUPP) &&
	    fchmod(fd, FOLDER_MODE) == 0 &&
	    (!caller->shifted || fchown(fd, caller->jar_uid, caller->jar_gid) == 0))
		return fd_take(&fd);
	error_set(error, errno, "cannot make the jar's folder, %s", plan->folder);
	if (fd >= 0)
		rmdir(plan->folder);
	return error_remedy(error, "set TMPDIR to a folder with room for a copy of the workspace");
}

int folder_remove(const struct plan *plan, struct error *error)
{
	if (erase_folder(AT_FDCWD, plan->folder,
			 plan->caller.shifted ? plan->caller.jar_uid : geteuid()) == 0)
		return 0;
	error_set(error, errno, "cannot delete the jar's folder");
	return error_remedy(error, "delete it yourself: rm -r %s", plan->folder);
}

char *folder_keep(const struct plan *plan)
{
	AUTO_FREE char *name = xasprintf("%s-kept-XXXXXX", plan->folder);

	return !mkdtemp(name) || rename(plan->folder, name) < 0 ? NULL : TAKE(name);
}

static bool is_folders_name(const char *name)
{
	const char *digits = text_after(name, FOLDER_PREFIX);

	return digits && strspn(digits, "0123456789abcdef") == FOLDER_DIGITS &&
	       !digits[FOLDER_DIGITS];
}

/* Root's runs leave folders of either of two users. */
static bool is_callers(const struct caller *caller, const struct stat *st)
{
	struct caller other = *caller;

	if (caller->uid == 0)
		caller_prefer_nobody(&other);
	return (st->st_uid == caller->uid || st->st_uid == other.jar_uid) &&
	       (st->st_mode & (S_ISVTX | ACCESSPERMS)) == FOLDER_MODE;
}

void folder_sweep(const struct plan *plan)
{
	AUTO_FREE char *place = path_parent(plan->folder);
	AUTO_CLOSEDIR DIR *listing = fd_opendir(AT_FDCWD, place);

	for (const struct dirent *entry; listing && (entry = fd_readdir(listing));) {
		if (!is_folders_name(entry->d_name))
			continue;

		AUTO_FREE char *path = path_join(place, entry->d_name);
		AUTO_CLOSE int fd = open(path, FOLDER_FLAGS);
		struct stat st;

		if (fstat(fd, &st) == 0 && is_callers(&plan->caller, &st) &&
		    flock(fd, LOCK_EX | LOCK_NB) == 0 && fd_is_at(fd, AT_FDCWD, path))
			erase_folder(AT_FDCWD, path, st.st_uid);
	}
}
