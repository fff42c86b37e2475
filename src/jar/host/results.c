#include "jar/host/results.h"

#include <errno.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "config/glob.h"
#include "jar/host/copy-out.h"
#include "jar/host/tree/discards.h"
#include "plan/git/guard.h"

#define DISARMED_SUFFIX ".from-jar"
#define CHANGES_MAX 10000
/* In front of a glob, this says that it often matches nothing. */
#define KEEP_IF_ANY "././"

/*
 * What was still under way
 */

/* Neither a signal nor the timeout ended the wait, but a limit of our own. */
static void fail_cut_short(const struct cut_short *cut, struct outcome *outcome)
{
	AUTO_ERROR struct error error = { 0 };

	if (cut->work == WORK_PIPED)
		error_set(
			&error, 0,
			"a helper had not worked off the command's output %d seconds after its end",
			REAPER_PIPED_SECONDS);
	else
		error_set(
			&error, 0,
			"what the command sent through a door is lost: its receiver took nothing for %d seconds",
			TRAFFIC_STALL_SECONDS);
	error_remedy(&error, "to wait longer, set a limit for the whole run: --timeout 10m");
	outcome_fail(outcome, &error);
}

/* If anything of the user's is lost, the run cannot pass. */
static void account_for_losses(const struct cut_short *cut, const struct settings *settings,
			       struct outcome *outcome)
{
	bool counts_as_leak = settings->fail_on & FAIL_ON_LEAK;
	bool loses = cut->output || outcome->traffic.cut;

	if (cut->work > (counts_as_leak && !cut->output ? WORK_OUTPUT : WORK_ASIDE))
		notices_add(&outcome->notices, (struct notice){ NOTICE_STILL_WORKING });
	if (cut->output)
		notices_add(&outcome->notices, (struct notice){ NOTICE_OUTPUT_LOST });
	/* A command that has failed keeps its status. */
	if (!outcome->ended || outcome->status != 0 || outcome->timed_out)
		return;
	if (outcome->interrupted) {
		if (loses || cut->work > WORK_ASIDE)
			outcome->ended = false;
	} else if (cut->late) {
		outcome->timed_out =
			loses || cut->work > (counts_as_leak ? WORK_OUTPUT : WORK_ASIDE);
	} else if (loses || (cut->work == WORK_PIPED && !counts_as_leak)) {
		fail_cut_short(cut, outcome);
	}
}

/*
 * What goes out
 */

/* Whoever uploads the results would follow a link that leads out of the workspace. */
static bool link_stays_inside(const struct tree *tree, const struct difference *link)
{
	AUTO_CLOSE int fd = tree_open(tree, link->path, &link->st);
	AUTO_FREE char *target = fd_readlink(fd, "");
	const char *rest = target;

	if (!target || *target == '/')
		return false;
	/* It may climb as far as the top. After another name, ".." could go through a link. */
	for (const char *slash = link->path; (slash = strchr(slash + 1, '/'));)
		rest = text_after(rest, "../") ?: rest;

	AUTO_STRV struct strv names = { 0 };

	strv_split(&names, rest, '/');
	return !strv_has(&names, "..");
}

/* It caches owners and inodes, which differ in the jar: even `git status` writes it anew. */
static bool is_git_index(const struct tree *tree, const struct difference *file)
{
	char magic[4];

	if (!(text_after(file->path, ".git/") || strstr(file->path, "/.git/")) ||
	    !streq(path_name(file->path), "index") || !S_ISREG(file->st.st_mode))
		return false;

	/* A branch may have that name too. */
	AUTO_CLOSE int fd = tree_open(tree, file->path, &file->st);

	return read(fd, magic, sizeof(magic)) == sizeof(magic) &&
	       !memcmp(magic, "DIRC", sizeof(magic));
}

static void list_change(struct changes *changes, const struct difference *difference, bool kept)
{
	changes->not_kept += !kept;
	if (changes->len == CHANGES_MAX)
		changes->unlisted++;
	else
		*LIST_ADD(changes) =
			(struct change){ xstrdup(*difference->path ? difference->path : "."),
					 difference->kind, kept };
}

static void choose(const struct tree *tree, bool list_changes, struct differences *differences,
		   struct outcome *outcome)
{
	bool is_workspace = tree_is_workspace(tree);
	uint64_t links_left = 0;

	FOR_EACH(change, differences) {
		bool wanted = tree_carries(tree, change->path);

		if (wanted && change->overridden) {
			const struct override *override = tree_override(tree, change->path);

			/* Below a `write`, a folder of cached results starts empty in every run. */
			if (is_workspace || override->withheld || !S_ISDIR(override->mode))
				notices_add(&outcome->notices,
					    (struct notice){ NOTICE_OVERRIDDEN, override->path,
							     override->why });
			wanted = false;
		}
		if (wanted && is_workspace && S_ISLNK(change->st.st_mode) && !change->minor &&
		    !link_stays_inside(tree, change)) {
			links_left++;
			wanted = false;
		}
		change->carried = wanted && !change->too_deep &&
				  !(is_workspace && change->kind == CHANGE_DELETED);
		if (is_workspace && list_changes && !change->minor && !is_git_index(tree, change))
			list_change(&outcome->changes, change,
				    wanted || globs_match(&tree->plan->excused, change->path));
	}
	if (links_left)
		notices_add(&outcome->notices,
			    (struct notice){ NOTICE_LINKS_LEFT, .count = links_left });
}

static void name_lost_writes(const struct tree *stand_in, const struct differences *differences,
			     struct outcome *outcome)
{
	const struct mount *mount = stand_in->mount;

	FOR_EACH(change, differences) {
		if (change->minor)
			continue;
		notices_add(&outcome->notices,
			    (struct notice){ NOTICE_OVERRIDDEN, mount->path, mount->why });
		return;
	}
}

static void take_changes(const struct tree *tree, struct differences *differences,
			 struct outcome *outcome)
{
	const struct plan *plan = tree->plan;
	bool list_changes = plan->asked.list_changes || plan->keep.len ||
			    (plan->settings->fail_on & FAIL_ON_DIRTY);

	if (tree_diff(tree, differences) < 0) {
		AUTO_ERROR struct error error = { 0 };

		error_set(&error, errno, "cannot read what the command left in %s",
			  tree->mount->path);
		error_remedy(&error, "check `ulimit -n` and the free memory, and run again");
		if (list_changes || !tree_is_workspace(tree))
			outcome_fail(outcome, &error);
		else
			notices_add(&outcome->notices,
				    (struct notice){ NOTICE_UNREADABLE, tree->mount->path });
	}
	if (tree_is_stand_in(tree))
		name_lost_writes(tree, differences, outcome);
	choose(tree, list_changes, differences, outcome);
	copy_out(tree, differences, outcome);
}

/*
 * Globs that match nothing
 */

static bool matches_a_change(char *glob, const struct differences *differences)
{
	FOR_EACH(difference, differences)
		if (globs_match(&(struct strv){ &glob, 1 }, difference->path))
			return true;
	return false;
}

/* Before the run, nothing tells `keep = "x y"` for two new files from a name with a space. */
static void fail_if_several(const struct plan *plan, const struct value *value,
			    const struct differences *differences, struct outcome *outcome)
{
	AUTO_STRV struct strv words = { 0 };
	AUTO_ERROR struct error error = { 0 };
	AUTO_FREE char *start = glob_escape(path_below(plan->base, plan->workspace) ?: "");
	size_t found = 0;

	strv_split(&words, value->text, ' ');
	FOR_EACH(word, &words) {
		AUTO_FREE char *glob = path_join(start, *word);

		found += **word && matches_a_change(glob, differences);
	}
	if (found < 2)
		return;
	error_set(
		&error, 0,
		"nothing was kept: that is one name, but the command wrote several files that its words name");
	error_remedy(
		&error,
		"give each path a word of its own, without quotes around them all; repeat an option");
	value_blame(value, "keep", &error);
	outcome_fail(outcome, &error);
}

/* A file that is there but has not changed is a match too: that `keep` is no mistake. */
static void try_keeps(const struct trees *trees, const struct differences *differences,
		      struct outcome *outcome)
{
	const struct plan *plan = trees->plan;

	for (size_t i = 0; i < plan->keep.len; i++) {
		char *glob = plan->keep.items[i];
		const struct value *value = &plan->settings->keep.items[i];
		bool matched = text_after(value->text, KEEP_IF_ANY) ||
			       matches_a_change(glob, differences) ||
			       originals_host_has_match(plan, trees->host, glob);

		keeps_note(&outcome->keeps, glob, matched);
		if (!matched)
			fail_if_several(plan, value, differences, outcome);
	}
}

/*
 * What a `write` of a folder let the command make, and would later run outside the jar
 */

static void disarm(const struct plan *plan, char *path, struct outcome *outcome)
{
	AUTO_FREE char *name = xasprintf("%s" DISARMED_SUFFIX, path);
	AUTO_FREE char *word = text_shell_word(path_below(path, plan->base) ?: path);
	AUTO_ERROR struct error error = { 0 };
	struct stat st;

	for (unsigned int i = 2; lstat(name, &st) == 0; i++) {
		free(name);
		name = xasprintf("%s" DISARMED_SUFFIX "-%u", path, i);
	}
	if (rename(path, name) < 0) {
		error_set(&error, errno, "cannot disarm the new %s", word);
		error_remedy(&error, "it decides what runs outside the jar: read it, or delete it");
		outcome_fail(outcome, &error);
		return;
	}
	notices_add(&outcome->notices, (struct notice){ NOTICE_DISARMED, path, name });
}

/* Gives each new hook, git config and belljar.ini a name that nothing obeys. */
static void disarm_new_commands(const struct plan *plan, struct outcome *outcome)
{
	AUTO_STRV struct strv paths = { 0 };
	AUTO_ERROR struct error error = { 0 };

	if (guard_find_new(plan, &paths, &error) < 0)
		outcome_fail(outcome, &error);
	FOR_EACH(path, &paths)
		disarm(plan, *path, outcome);
}

void results_disarm_and_say(const struct plan *plan)
{
	AUTO_OUTCOME struct outcome outcome = { 0 };

	disarm_new_commands(plan, &outcome);
	FOR_EACH(notice, &outcome.notices) {
		AUTO_FREE char *line = notice_describe_disarmed(notice, plan);

		say("%s", line);
	}
	if (outcome.error.what)
		say_error(&outcome.error);
}

/*
 * All of it, in order
 */

static enum discards_extent choose_extent(const struct plan *plan, const struct outcome *outcome)
{
	/* Then the report of that failure lists every change. */
	if ((plan->settings->fail_on & FAIL_ON_DIRTY) && !outcome->status)
		return DISCARDS_REPORTS;
	return plan->asked.by_hand ? DISCARDS_ALL : DISCARDS_USUAL;
}

static void take_files(const struct plan *plan, struct trees *trees, struct outcome *outcome)
{
	const struct tree *workspace = NULL;
	AUTO(differences_clear) struct differences changes = { 0 };
	AUTO_STRV struct strv named = discards_find_named(plan);

	discards_add_scratch(&outcome->discards, plan, trees->root, &named);
	FOR_EACH(tree, trees) {
		AUTO(differences_clear) struct differences written = { 0 };

		originals_stop_noting(tree);
		if (tree_is_workspace(tree))
			workspace = tree;
		if (!tree_is_compared(tree))
			continue;

		struct differences *found = tree == workspace ? &changes : &written;

		take_changes(tree, found, outcome);
		trees->rewritten |= plan->shelf && discards_rewrite_source(tree, found);
	}
	if (workspace)
		discards_add_changes(&outcome->discards, workspace, &changes, &named,
				     choose_extent(plan, outcome));
	if (outcome->discards.len)
		notices_add(&outcome->notices, (struct notice){ NOTICE_DISCARDS });
	if (!outcome->exec_error.what)
		try_keeps(trees, &changes, outcome);
	trees->copied_out = (int64_t)clock_read(CLOCK_REALTIME);
}

/* What a disk may still count as free when it refuses a write. */
#define DISK_SLACK (1 << 20)

/* The trees lie in two places: on one disk, or on the tmpfs that holds all else that is writable.
 */
static bool is_full(const struct trees *trees, bool disk)
{
	struct statfs fs;

	FOR_EACH(tree, trees)
		if (tree_is_on_disk(tree) == disk)
			return fstatfs(tree->slot, &fs) == 0 &&
			       (fs.f_bavail * fs.f_bsize < (disk ? DISK_SLACK : 1) ||
				(fs.f_files && !fs.f_ffree));
	return false;
}

void results_collect(const struct plan *plan, struct trees *trees, const struct git_locks *locks,
		     const struct cut_short *cut, bool started, struct outcome *outcome)
{
	git_locks_stop(locks, outcome);
	outcome->needs_remedy = outcome->error.what && !outcome->error.remedy;
	account_for_losses(cut, plan->settings, outcome);
	if (started) {
		take_files(plan, trees, outcome);
		disarm_new_commands(plan, outcome);
	}
	if (outcome->ended && outcome->status && is_full(trees, false))
		notices_add(&outcome->notices, (struct notice){ NOTICE_TMPFS_FULL });
	if (outcome->ended && outcome->status && is_full(trees, true))
		notices_add(&outcome->notices, (struct notice){ NOTICE_DISK_FULL });
	outcome_judge(outcome, plan->settings);
}

void results_after_shell(const struct plan *plan, struct trees *trees)
{
	FOR_EACH(tree, trees) {
		AUTO(differences_clear) struct differences changes = { 0 };
		AUTO(notices_clear) struct notices discards = { 0 };

		if (!tree_is_workspace(tree))
			continue;
		tree_diff(tree, &changes);
		trees->rewritten |= plan->shelf && discards_rewrite_source(tree, &changes);
		FOR_EACH(change, &changes)
			change->minor =
				change->minor || stamp_of(&change->st).ctime < trees->copied_out;
		discards_add_changes(&discards, tree, &changes, &(struct strv){ 0 }, DISCARDS_ALL);

		AUTO_FREE char *line =
			discards_describe(&discards, plan, "make such edits in belljar shell");

		if (discards.len)
			say("%s", line);
	}
	results_disarm_and_say(plan);
}
