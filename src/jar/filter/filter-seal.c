/*
 * The filter seal, for hosts that refuse namespaces. Landlock guards the files, and a seccomp
 * filter hands init each call that could reach the network. This file is the supervisor's part.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/say.h"
#include "jar/filter/folder.h"
#include "jar/filter/mend.h"
#include "jar/filter/set-up.h"
#include "jar/host/tree/diff.h"

#define CHILDREN_FILE_MAX (1 << 26)

static int begin(struct jar *jar, struct error *error)
{
	folder_sweep(jar->plan);
	if (prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) < 0)
		return error_set(error, errno, "cannot tie the jar's life to belljar's");
	jar->folder = folder_make(jar->plan, error);
	return jar->folder < 0 ? -1 : 0;
}

static long count_filters(pid_t pid)
{
	long count = process_read_number(pid, "status", "\nSeccomp_filters:", 10);

	return count < 0 ? 0 : count;
}

/*
 * If init was killed, the jar's processes have come to us. Their filter tells them from the
 * children that this process had before it was belljar.
 */
static void kill_orphans(void)
{
	long own = count_filters(getpid());

	for (bool found = true; found;) {
		AUTO_FREE char *list =
			file_read(AT_FDCWD, "/proc/thread-self/children", CHILDREN_FILE_MAX);
		char *rest = list;

		found = false;
		for (pid_t pid; list && (pid = (pid_t)strtol(rest, &rest, 10)) > 0;)
			if (count_filters(pid) > own && kill(pid, SIGKILL) == 0)
				found = process_wait(pid) >= 0;
	}
}

static void fail_replaced(const struct mount *mount, struct outcome *outcome)
{
	AUTO_ERROR struct error error = { 0 };

	error_set(&error, 0, "the command replaced %s, and the filter seal cannot follow",
		  mount->path);
	error_remedy(&error, "give --write the folder that holds it");
	outcome_fail(outcome, &error);
	outcome->has_stranded_files = true;
}

static void fail_to_find(const struct mount *mount, struct outcome *outcome)
{
	AUTO_ERROR struct error error = { 0 };

	if (errno == EEXIST || errno == ENOTEMPTY || errno == ENOTDIR || errno == ELOOP) {
		fail_replaced(mount, outcome);
		return;
	}
	error_set(&error, errno, "cannot read what the command left in %s", mount->path);
	error_remedy(&error, "check `ulimit -n` and the free memory, and run again");
	outcome_fail(outcome, &error);
}

/* In the jar's folder such a path is a link or an empty cover. What takes its place stays there. */
static void check_placeholder(const struct plan *plan, const struct mount *mount, int folder,
			      struct outcome *outcome)
{
	AUTO_FREE char *parent = path_parent(mount->path);
	const struct mount *holder = mounts_holder(&plan->mounts, parent);

	if (mount->moves || !holder || !holder->moves || mount->kind >= MOUNT_FOLDER ||
	    (mount->kind != MOUNT_WRITE && holder->kind != MOUNT_WRITE))
		return;

	AUTO_CLOSE int fd = fd_open_below(folder, mount->path, O_PATH);
	struct stat st;

	if (fstat(fd, &st) < 0 || S_ISLNK(st.st_mode))
		return;
	if (mount->kind == MOUNT_WRITE)
		fail_replaced(mount, outcome);
	else if (S_ISDIR(st.st_mode) ? st.st_mode & S_IWUSR : st.st_size)
		notices_add(&outcome->notices,
			    (struct notice){ NOTICE_OVERRIDDEN, mount->path, mount->why });
}

static void ended(struct trees *trees, struct outcome *outcome)
{
	if (outcome->error.what || outcome->timed_out)
		kill_orphans();
	if (!trees->plan || trees->root < 0)
		return;
	FOR_EACH(tree, trees)
		if (tree_is_compared(tree) && mend_top(tree, trees->root) < 0 &&
		    !tree_is_stand_in(tree))
			fail_to_find(tree->mount, outcome);
	FOR_EACH(mount, &trees->plan->mounts)
		check_placeholder(trees->plan, mount, trees->root, outcome);
	FOR_EACH(tree, trees) {
		AUTO_ERROR struct error error = { 0 };

		if (!tree_is_compared(tree) || mend_back(tree) == 0)
			continue;
		error_set(&error, errno, "cannot take the copy's own path out of %s",
			  tree->mount->path);
		error_remedy(&error, "check the free space in TMPDIR and /var/tmp, and run again");
		outcome_fail(outcome, &error);
	}
}

static void finish(const struct jar *jar, struct outcome *outcome)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_FREE char *kept = outcome->has_stranded_files ? folder_keep(jar->plan) : NULL;

	if (kept)
		error_remedy(&outcome->error,
			     "%s\nthe command's files stay below %s: delete that afterwards",
			     outcome->error.remedy, kept);
	else if (jar->folder >= 0 && folder_remove(jar->plan, &error) < 0)
		say_error(&error);
}

const struct seal filter_seal = { 0, filter_set_up, begin, mend_copy, ended, finish };
