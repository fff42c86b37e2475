#include "edits/edits.h"

#include <errno.h>
#include <limits.h>
#include <sys/inotify.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/libc.h"
#include "base/path.h"
#include "base/text.h"
#include "edits/survey.h"

/* Not IN_MODIFY: a file that stays open is a log, and a save ends in a close or a rename. */
#define EVENTS                                                                         \
	(IN_CLOSE_WRITE | IN_ATTRIB | IN_CREATE | IN_DELETE | IN_MOVE | IN_MOVE_SELF | \
	 IN_ONLYDIR | IN_DONT_FOLLOW | IN_EXCL_UNLINK)

/* Those of Vim, Emacs, JetBrains, Kate and GNOME; belljar's drafts; and those without a name. */
#define SCRATCH_FILES                                                                   \
	".*.sw[a-px]\n*~\n4913\n.#*\n\\#*#\n*___jb_tmp___\n*___jb_old___\n*.kate-swp\n" \
	".goutputstream-*\n*.belljar-*\n\\#[0-9]*\n"

#define LOOK_INTERVAL (200 * MILLISECOND)
/* Looking takes at most one part in so many of a CPU. */
#define LOOK_SHARE 10

static void forget_all(struct edits *edits)
{
	FOR_EACH(folder, &edits->folders)
		free(folder->path);
	free(TAKE(edits->folders.items));
	edits->folders.len = 0;
	loop_drop(edits->loop, &edits->inotify);
}

static int compare_number(const void *number, const void *folder)
{
	return *(const int *)number - ((const struct watched_folder *)folder)->number;
}

static struct watched_folder *find(const struct edits *edits, int number)
{
	if (!edits->folders.len)
		return NULL;
	return bsearch(&number, edits->folders.items, edits->folders.len,
		       sizeof(*edits->folders.items), compare_number);
}

/* The numbers only grow, and a folder that is watched already keeps its own. */
static void watch_folder(struct edits *edits, const char *root, const char *path)
{
	int number = edits->refusal ? -1 : inotify_add_watch(edits->inotify.fd, path, EVENTS);

	if (number < 0) {
		if (!edits->refusal && (errno == ENOSPC || errno == ENOMEM))
			edits->refusal = errno;
		return;
	}

	struct watched_folder *folder = find(edits, number) ?: LIST_ADD(&edits->folders);

	free(folder->path);
	*folder = (struct watched_folder){ number, root, xstrdup(path) };
}

static void unwatch_below(struct edits *edits, const char *path)
{
	size_t kept = 0;

	FOR_EACH(folder, &edits->folders) {
		if (!path_below(folder->path, path)) {
			edits->folders.items[kept++] = *folder;
			continue;
		}
		inotify_rm_watch(edits->inotify.fd, folder->number);
		free(folder->path);
	}
	edits->folders.len = kept;
}

/*
 * Walks
 */

/* Watches each folder, tells of the newest edit after @since, and returns the sum of the names. */
static uint64_t survey_all(struct edits *edits, uint64_t since)
{
	uint64_t names = 1;

	FOR_EACH(root, edits->roots) {
		AUTO_GIT_STATUS struct git_status git = { *root };
		struct survey survey = { edits, &git, watch_folder, since };

		survey_walk(&survey, *root);
		names += survey.names;
		edits->told_until = MAX(edits->told_until, survey.newest);
		if (survey.edited)
			edits->edited(edits->data, survey.edited);
		free(survey.edited);
	}
	return names;
}

/* A file that is deleted or moves with its folder leaves no new time behind. */
static void look(void *data)
{
	struct edits *edits = data;
	uint64_t began = clock_now(), told = edits->told_until;
	uint64_t names = survey_all(edits, told);

	if (names != edits->names && edits->names && told == edits->told_until)
		edits->edited(edits->data, edits->roots->items[0]);
	edits->names = names;
	loop_timer_start(edits->loop, &edits->next_look,
			 MAX(LOOK_INTERVAL, (clock_now() - began) * LOOK_SHARE));
}

/* The limit is the user's, so holding on to a part would starve their editor too. */
static void give_way_if_refused(struct edits *edits)
{
	if (!edits->refusal || edits->next_look.deadline)
		return;
	forget_all(edits);
	look(edits);
}

/*
 * Events
 */

/* A file that is opened is closed later. A link is made in one step. */
static bool is_whole_at_birth(const char *path)
{
	struct stat st;

	return lstat(path, &st) == 0 &&
	       (S_ISLNK(st.st_mode) || (S_ISREG(st.st_mode) && st.st_nlink > 1));
}

static void tell(struct edits *edits, const char *path)
{
	if (!edits->busy || !edits->is_output(edits->data, path))
		edits->edited(edits->data, path);
}

/* git does not see an empty folder, and the files of one that is deleted have their own events. */
static void take_folder_event(struct edits *edits, struct git_status *git, uint32_t mask,
			      const char *path)
{
	struct survey survey = { edits, git, watch_folder };

	if (mask & (IN_MOVED_FROM | IN_DELETE))
		unwatch_below(edits, path);
	if (mask & IN_MOVED_FROM)
		tell(edits, path);
	if (mask & (IN_CREATE | IN_MOVED_TO))
		survey_walk(&survey, path);
	if (survey.edited)
		edits->edited(edits->data, survey.edited);
	free(survey.edited);
}

/* Returns whether the rules of what is ignored have changed. */
static bool take_event(struct edits *edits, struct git_status *git,
		       const struct inotify_event *event)
{
	const struct watched_folder *folder = find(edits, event->wd);

	/* Nothing tells of the folder that takes its place. */
	if (folder && (event->mask & IN_MOVE_SELF) && streq(folder->path, folder->root))
		edits->refusal = ENOENT;
	if (!folder || !event->len)
		return false;
	if (git->workspace != folder->root)
		git_status_clear(git);
	git->workspace = folder->root;

	AUTO_FREE char *path = path_join(folder->path, event->name);
	bool is_folder = event->mask & IN_ISDIR;

	if (!survey_counts(edits, git, path, is_folder))
		return false;
	if (is_folder)
		take_folder_event(edits, git, event->mask, path);
	else if (!(event->mask & IN_CREATE) || is_whole_at_birth(path))
		tell(edits, path);
	return streq(event->name, ".gitignore");
}

static void read_events(void *data, uint32_t ready)
{
	struct edits *edits = data;
	AUTO_GIT_STATUS struct git_status git = { 0 };
	_Alignas(struct inotify_event) char
		events[64 * (sizeof(struct inotify_event) + NAME_MAX + 1)];
	uint64_t began = clock_read(CLOCK_REALTIME);
	bool new_rules = false, lost = false;

	(void)ready;
	for (ssize_t len;
	     !edits->refusal && (len = read(edits->inotify.fd, events, sizeof(events))) > 0;) {
		for (const char *at = events; at < events + len;) {
			const struct inotify_event *event = (const struct inotify_event *)at;

			lost |= event->mask & IN_Q_OVERFLOW;
			new_rules |= take_event(edits, &git, event);
			at += sizeof(*event) + event->len;
		}
	}
	if (lost && !edits->busy)
		edits->edited(edits->data, edits->roots->items[0]);
	if (lost || new_rules)
		survey_all(edits, lost ? edits->told_until : UINT64_MAX);
	if (!edits->refusal)
		edits->told_until = MAX(edits->told_until, began);
	give_way_if_refused(edits);
}

void edits_open(struct edits *edits, uint64_t since)
{
	edits->inotify =
		(struct loop_watch){ inotify_init1(IN_NONBLOCK | IN_CLOEXEC), read_events, edits };
	edits->next_look = (struct loop_timer){ look, edits };
	edits->told_until = MIN(since, clock_read(CLOCK_REALTIME));
	edits->names = 0;
	edits->refusal = 0;
	gitignore_parse(&edits->scratch, SCRATCH_FILES);
	if (edits->inotify.fd < 0 || loop_watch(edits->loop, &edits->inotify, EPOLLIN) < 0)
		edits->refusal = errno;
	else
		survey_all(edits, since);
	give_way_if_refused(edits);
	libc_trim_heap();
}

void edits_close(struct edits *edits)
{
	forget_all(edits);
	loop_timer_stop(edits->loop, &edits->next_look);
	gitignore_clear(&edits->scratch);
}

void edits_end_busy(struct edits *edits)
{
	if (!edits->refusal)
		read_events(edits, EPOLLIN);
	edits->busy = false;
	edits->busy_until = clock_read(CLOCK_REALTIME);
}
