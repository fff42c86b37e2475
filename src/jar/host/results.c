#include "jar/host/results.h"

#include <sys/vfs.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "jar/host/copy-out.h"
#include "jar/host/disarm.h"
#include "jar/host/tree/discards.h"
#include "jar/host/tree/inventory.h"
#include "jar/host/tree/named-paths.h"
#include "plan/glob.h"
#include "report/advice.h"

/* In front of a glob, this says that it often matches nothing. */
#define KEEP_IF_ANY "././"

static struct tree *find_workspace(const struct trees *trees)
{
	FOR_EACH(tree, trees)
		if (tree_is_workspace(tree))
			return tree;
	return NULL;
}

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
	AUTO_FREE char *start = glob_escape(path_below(plan->cwd, plan->workspace) ?: "");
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
			       inventory_has_match(plan, trees->host, glob);

		keeps_note(&outcome->keeps, glob, matched);
		if (!matched)
			fail_if_several(plan, value, differences, outcome);
	}
}

static enum discards_extent choose_extent(const struct plan *plan, bool by_hand,
					  const struct outcome *outcome)
{
	/* Then the report of that failure lists every change. */
	if ((plan->settings->fail_on & FAIL_ON_DIRTY) && !outcome->status)
		return DISCARDS_REPORTS;
	return by_hand ? DISCARDS_ALL : DISCARDS_USUAL;
}

static void trees_harvest(struct trees *trees, bool list_changes, bool by_hand,
			  struct outcome *outcome)
{
	const struct plan *plan = trees->plan;
	struct tree *workspace = find_workspace(trees);
	AUTO(differences_clear) struct differences changes = { 0 };
	AUTO_STRV struct strv named = named_paths_find(plan);

	discards_add_scratch(&outcome->discards, plan, trees->root, &named);
	FOR_EACH(tree, trees) {
		AUTO(differences_clear) struct differences written = { 0 };

		inventory_end(tree);
		if (harvest_compares(tree))
			harvest(tree, list_changes, tree == workspace ? &changes : &written,
				outcome);
	}
	if (workspace)
		discards_add_changes(&outcome->discards, workspace, &changes, &named,
				     choose_extent(plan, by_hand, outcome));
	if (outcome->discards.len)
		notices_add(&outcome->notices, (struct notice){ NOTICE_DISCARDS });
	if (!outcome->exec_error.what)
		try_keeps(trees, &changes, outcome);
	trees->harvested = (int64_t)clock_read(CLOCK_REALTIME);
}

static char *trees_describe_later_changes(struct trees *trees)
{
	struct tree *workspace = find_workspace(trees);
	AUTO(differences_clear) struct differences changes = { 0 };
	AUTO(discards_clear) struct discards discards = { 0 };

	if (!workspace)
		return NULL;
	tree_diff(workspace, &changes);
	FOR_EACH(change, &changes)
		change->minor = change->minor || stamp_of(&change->st).ctime < trees->harvested;
	discards_add_changes(&discards, workspace, &changes, &(struct strv){ 0 }, DISCARDS_ALL);
	return discards.len ? discards_describe(&discards, trees->plan,
						"make such edits in belljar shell")
			    : NULL;
}

/* One tmpfs holds every tree, and all else that is writable. */
static bool tmpfs_is_full(const struct trees *trees)
{
	struct statfs fs;

	return trees->len && fstatfs(trees->items->slot, &fs) == 0 && (!fs.f_bavail || !fs.f_ffree);
}

void results_collect(const struct plan *plan, struct trees *trees, const struct git_locks *locks,
		     const struct cut_short *cut, bool started, struct outcome *outcome)
{
	git_locks_stop(locks, outcome);
	outcome->needs_remedy = outcome->error.what && !outcome->error.remedy;
	cut_short_account(cut, plan->settings, outcome);
	if (started) {
		trees_harvest(trees, plan->asked.list_changes, plan->asked.by_hand, outcome);
		set_aside_new_commands(plan, outcome);
	}
	if (outcome->ended && outcome->status && tmpfs_is_full(trees))
		notices_add(&outcome->notices, (struct notice){ NOTICE_TMPFS_FULL });
	outcome_judge(outcome, plan->settings);
	advice_add(plan, outcome);
}

void results_after_shell(const struct plan *plan, struct trees *trees)
{
	AUTO_FREE char *discarded = trees_describe_later_changes(trees);

	if (discarded)
		say("%s", discarded);
	set_aside_and_say(plan);
}
