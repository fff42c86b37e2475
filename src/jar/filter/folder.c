#include "jar/filter/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/erase.h"
#include "base/fd.h"
#include "base/libc.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/filter/fit.h"

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
#define TRIES 8

static bool is_still_at(int fd, const char *path)
{
	struct stat held, named;

	return fstat(fd, &held) == 0 && lstat(path, &named) == 0 && held.st_ino == named.st_ino;
}

/* Until it is locked, another run's sweep takes it for a leftover. */
static int make_and_lock(const char *path)
{
	for (int i = 0; i < TRIES && mkdir(path, 0700) == 0; i++) {
		AUTO_CLOSE int fd = open(path, FOLDER_FLAGS);

		if (fd < 0 && errno != ENOENT)
			break;
		/* Where it cannot be locked, it cannot be swept either. */
		flock(fd, LOCK_EX);
		if (is_still_at(fd, path))
			return fd_take(&fd);
	}
	return -1;
}

int folder_make(const struct plan *plan, struct error *error)
{
	const struct caller *caller = &plan->caller;
	AUTO_CLOSE int fd = make_and_lock(plan->folder);

	/* The copy must inherit neither an access list nor a group. */
	if (fd >= 0 &&
	    (fremovexattr(fd, "system.posix_acl_default") == 0 || errno == ENODATA ||
	     errno == EOPNOTSUPP) &&
	    fchmod(fd, 0700) == 0 &&
	    (!caller->shifted || fchown(fd, caller->jar_uid, caller->jar_gid) == 0))
		return fd_take(&fd);
	error_set(error, errno, "cannot make the jar's folder, %s", plan->folder);
	return error_remedy(error, "set TMPDIR to a folder with room for a copy of the workspace");
}

int folder_remove(const struct plan *plan, struct error *error)
{
	struct stat st;

	/* The set-up may have failed before the folder changed hands. */
	if (lstat(plan->folder, &st) < 0 ||
	    erase_folder(plan->folder,
			 st.st_uid == plan->caller.uid ? st.st_uid : plan->caller.jar_uid) == 0)
		return 0;
	error_set(error, errno, "cannot delete the jar's folder");
	return error_remedy(error, "delete it yourself: rm -r %s", plan->folder);
}

char *folder_keep(const struct plan *plan)
{
	AUTO_FREE char *name = xasprintf("%s-kept", plan->folder);

	return rename(plan->folder, name) < 0 ? NULL : TAKE(name);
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
	       (st->st_mode & ACCESSPERMS) == 0700;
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
		    flock(fd, LOCK_EX | LOCK_NB) == 0 && is_still_at(fd, path))
			erase_folder(path, st.st_uid);
	}
}
