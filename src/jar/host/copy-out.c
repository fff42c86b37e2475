#include "jar/host/copy-out.h"

#include <errno.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "jar/host/tree/export.h"
#include "plan/glob.h"

#define SETBACKS_SHOWN 10

bool harvest_compares(const struct tree *tree)
{
	return tree_is_workspace(tree) || tree->mount->kind == MOUNT_WRITE;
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
	changes->dirt += !kept;
	if (changes->len == CHANGES_MAX)
		changes->unlisted++;
	else
		*LIST_ADD(changes) =
			(struct change){ xstrdup(*difference->path ? difference->path : "."),
					 difference->kind, kept };
}

static void choose(const struct tree *tree, bool list_changes, struct differences *differences,
		   struct setbacks *setbacks, struct outcome *outcome)
{
	bool is_workspace = tree_is_workspace(tree);
	uint64_t links_left = 0;

	FOR_EACH(change, differences) {
		bool wanted = tree_carries(tree, change->path);

		if (change->too_deep && (wanted || globs_reach(&tree->plan->keep, change->path)))
			*LIST_ADD(setbacks) =
				(struct setback){ path_join(tree->mount->path, change->path), NULL,
						  ENAMETOOLONG };
		if (wanted && change->overridden) {
			const struct override *override = tree_override(tree, change->path);

			notices_add(&outcome->notices,
				    (struct notice){ NOTICE_OVERRIDDEN, override->path,
						     (char *) override->why });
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
			list_change(&outcome->changes, change, wanted);
	}
	if (links_left)
		notices_add(&outcome->notices,
			    (struct notice){ NOTICE_LINKS_LEFT, .count = links_left });
}

/*
 * What went wrong
 */

static void describe(const struct tree *tree, const struct setback *setback, struct error *error)
{
	const char *verb = tree_is_workspace(tree) ? "keep" : "write back";
	int code = setback->code;

	if (!code && !setback->aside) {
		error_set(error, 0,
			  "the command deleted %s, but it has changed on the host meanwhile",
			  setback->path);
		error_remedy(error,
			     "the host's version stays: delete it yourself if you still mean to");
	} else if (!code) {
		error_set(error, 0, "%s has changed both on the host and in the jar",
			  setback->path);
		error_remedy(error,
			     "the host's version stays, and the command's is %s: merge the two",
			     setback->aside);
	} else if (code == EEXIST && setback->aside) {
		error_set(error, 0, "cannot %s %s: on the host another kind of file is in the way",
			  verb, setback->path);
		error_remedy(error, "the command's is %s: move it into place yourself",
			     setback->aside);
	} else {
		error_set(error, code, "cannot %s %s", verb, setback->path);
		if (setback->aside)
			error_remedy(error, "the command's is %s: move it into place yourself",
				     setback->aside);
		else if (code == ENOSPC || code == EDQUOT)
			error_remedy(
				error,
				"free some space and run again; nothing was deleted, and an earlier file of that name is unchanged");
		else if (code == ENAMETOOLONG)
			error_remedy(error, "results may lie at most %d folders deep",
				     TREE_DEPTH_MAX);
		else if (code == EMFILE || code == ENFILE || code == ENOMEM)
			error_remedy(error, "check `ulimit -n` and the free memory, and run again");
		else
			error_remedy(
				error,
				"check your rights to it (root needs CAP_DAC_OVERRIDE), and run again");
	}
}

/* The first is the run's failure. The rest are further lines of its remedy. */
static void tell(const struct tree *tree, const struct setbacks *setbacks, struct outcome *outcome)
{
	struct error *first = &outcome->error;

	for (size_t i = 0; i < setbacks->len && i <= SETBACKS_SHOWN; i++) {
		AUTO_ERROR struct error error = { 0 };

		describe(tree, &setbacks->items[i], &error);
		if (!first->what) {
			outcome_fail(outcome, &error);
			continue;
		}

		AUTO_FREE char *before =
			first->remedy ? xasprintf("%s\n", first->remedy) : xstrdup("");
		AUTO_FREE char *what = error_describe(&error);

		if (i < SETBACKS_SHOWN)
			error_remedy(first, "%s%s\n%s", before, what, error.remedy);
		else
			error_remedy(
				first,
				"%sand %zu more; `find -name '*.belljar-*'` lists the command's versions",
				before, setbacks->len - i);
	}
}

void harvest(const struct tree *tree, bool list_changes, struct differences *differences,
	     struct outcome *outcome)
{
	const struct plan *plan = tree->plan;
	AUTO(setbacks_clear) struct setbacks setbacks = { 0 };

	list_changes = list_changes || plan->keep.len || (plan->settings->fail_on & FAIL_ON_DIRTY);
	if (tree_diff(tree, differences) < 0) {
		AUTO_ERROR struct error error = { 0 };

		error_set(&error, errno, "cannot read what the command left in %s",
			  tree->mount->path);
		error_remedy(&error, "root needs CAP_DAC_OVERRIDE for that; check `ulimit -n` too");
		if (list_changes || !tree_is_workspace(tree))
			outcome_fail(outcome, &error);
		else
			notices_add(&outcome->notices,
				    (struct notice){ NOTICE_UNREADABLE, tree->mount->path });
	}
	choose(tree, list_changes, differences, &setbacks, outcome);
	tree_export(tree, differences, &setbacks);
	tell(tree, &setbacks, outcome);
}
