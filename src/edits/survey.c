#include "edits/survey.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "config/config.h"

bool survey_counts(const struct edits *edits, struct git_status *git, const char *path,
		   bool is_folder)
{
	const char *name = path_name(path);

	/* Some keep theirs out of the repository. */
	if (streq(name, CONFIG_NAME) || streq(name, CONFIG_DOT_NAME))
		return true;
	if (!is_folder && gitignore_match(&edits->scratch, name, false))
		return git_status_tracks(git, path, false);
	return git_status_heeds(git, path, is_folder);
}

/*
 * As is the log of `belljar | tee log`, of which inotify tells nothing before it is closed. The
 * kernel then refuses a lease. Its signal for a broken one is changed to one that does no harm.
 */
static bool is_being_written(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	return fd >= 0 && fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_RDLCK) < 0 &&
	       errno == EAGAIN;
}

static void look_at(struct survey *survey, int dir, const char *path)
{
	const struct edits *edits = survey->edits;
	bool is_output = edits->is_output(edits->data, path);
	struct stat st;

	if (!is_output)
		survey->names += text_hash(0, path);
	if ((is_output && edits->busy) ||
	    fstatat(dir, path_name(path), &st, AT_SYMLINK_NOFOLLOW) < 0)
		return;

	uint64_t changed = clock_count(&st.st_ctim);

	if (changed <= MAX(survey->since, survey->newest) ||
	    (is_output && changed <= edits->busy_until))
		return;
	if (S_ISREG(st.st_mode) ? is_being_written(path) : !S_ISLNK(st.st_mode))
		return;
	free(survey->edited);
	survey->edited = xstrdup(path);
	survey->newest = changed;
}

static bool is_folder(DIR *listing, const struct dirent *entry)
{
	struct stat st;

	if (entry->d_type != DT_UNKNOWN)
		return entry->d_type == DT_DIR;
	return fstatat(dirfd(listing), entry->d_name, &st, AT_SYMLINK_NOFOLLOW) == 0 &&
	       S_ISDIR(st.st_mode);
}

static void list(struct survey *survey, const char *folder, struct strv *pending)
{
	AUTO_CLOSEDIR DIR *listing = fd_opendir(AT_FDCWD, folder);

	for (const struct dirent *entry; listing && (entry = fd_readdir(listing));) {
		bool folder_too = is_folder(listing, entry);

		if (!folder_too && survey->since == UINT64_MAX)
			continue;

		AUTO_FREE char *path = path_join(folder, entry->d_name);

		if (!survey_counts(survey->edits, survey->git, path, folder_too))
			continue;
		if (folder_too)
			strv_take(pending, TAKE(path));
		else
			look_at(survey, dirfd(listing), path);
	}
}

/* Depth first, so that each .gitignore is read once. */
void survey_walk(struct survey *survey, const char *folder)
{
	AUTO_STRV struct strv pending = { 0 };

	strv_add(&pending, folder);
	while (pending.len) {
		AUTO_FREE char *next = pending.items[--pending.len];

		survey->enter(survey->edits, survey->git->workspace, next);
		list(survey, next, &pending);
	}
}
