#include "plan/secrets/credentials.h"

#include <fnmatch.h>

#include "base/path.h"
#include "base/text.h"
#include "plan/git/guard.h"
#include "plan/secrets/credentials-table.h"
#include "plan/secrets/scan.h"
#include "plan/secrets/tool-secrets.h"
#include "plan/tools/toolchain.h"

#define TOOLS_DEPTH 2

/* A folder of tools, and how far below it the search goes. */
struct tool_folder {
	char *path;
	unsigned int depth;
};

struct credentials_search {
	struct withholder withholder;
	struct patterns patterns;
	struct strv *found;
	struct {
		struct tool_folder *items;
		size_t len;
	} places;
	bool uses_npm;
};

static void search_clear(struct credentials_search *search)
{
	withholder_clear(&search->withholder);
	patterns_use(&search->patterns, 0);
	FOR_EACH(place, &search->places)
		free(place->path);
	free(search->places.items);
}

static void notice_found(void *data, const char *folder, const char *name)
{
	struct credentials_search *search = data;
	bool wanted = guard_is_mark(name) || streq(name, "package.json");

	build_tools_notice(search->withholder.plan, folder, name);
	if (patterns_may_match(&search->patterns, name))
		FOR_EACH(pattern, &search->patterns)
			wanted = wanted || pattern_matches(pattern, name);
	if (wanted)
		strv_take(search->found, path_join(folder, name));
}

static bool shows_workspace(const struct plan *plan)
{
	FOR_EACH(mount, &plan->mounts)
		if (mount_shows_host(mount) && path_below(mount->path, plan->workspace))
			return true;
	return false;
}

int credentials_search(struct plan *plan, struct strv *found, struct error *error)
{
	AUTO(search_clear) struct credentials_search search = { { plan, error }, .found = found };
	const struct scan scan = { error, notice_found, &search, .skimmed = &plan->skimmed };

	patterns_use(&search.patterns, WORKSPACE);
	if (shows_workspace(plan))
		scan_workspace(&scan, plan->workspace, plan->cwd);
	return error->what ? -1 : 0;
}

/* Outside the workspace, a folder that the user names is shown as it is. */
static bool is_users_choice(const struct plan *plan, const char *path)
{
	const struct mount *holder = mounts_holder(&plan->mounts, path);

	return holder && holder->rank == RANK_USER && !path_below(path, plan->workspace);
}

static void add_place(struct credentials_search *search, const char *real, unsigned int depth)
{
	FOR_EACH(place, &search->places)
		if (streq(place->path, real))
			return;
	*LIST_ADD(&search->places) = (struct tool_folder){ xstrdup(real), depth };
}

static void add_resolved(struct credentials_search *search, const char *path, unsigned int depth)
{
	AUTO_FREE char *real = path_resolve(path, NULL);

	if (real)
		add_place(search, real, depth);
	else
		scan_fail(path, search->withholder.error);
}

static void treat(struct credentials_search *search, const struct credentials_row *row,
		  const char *path)
{
	struct withholder *withholder = &search->withholder;

	switch (row->find) {
	case FIND_FILE:
		withhold(withholder, path, row->treatment, row->why);
		break;
	case FIND_SETTINGS_FOLDER:
		withhold_among(withholder, path, row->treatment, row->why);
		break;
	case FIND_INSTALLATION:
		add_resolved(search, path, 0);
		break;
	case FIND_GIT_CONFIG:
		repositories_withhold_config(withholder, path);
		break;
	case FIND_GIT_FOLDER:
		repositories_withhold_clone(withholder, path);
		break;
	case FIND_RUNNER_FILE:
		ci_runner_hide(withholder->plan, path, withholder->error);
		break;
	case FIND_NPM_INDEX:
		downloads_withhold_npm(withholder, path, search->uses_npm);
		break;
	case FIND_CONDA_META:
		downloads_withhold_conda(withholder, path);
		break;
	case FIND_PYTHON_LIB:
		downloads_withhold_python(withholder, path);
		break;
	case FIND_PYTHON_MARK:
		downloads_withhold_environment(withholder, path);
		break;
	}
}

static void notice(void *data, const char *folder, const char *name)
{
	struct credentials_search *search = data;

	if (!patterns_may_match(&search->patterns, name))
		return;
	FOR_EACH(pattern, &search->patterns) {
		if (!pattern_matches(pattern, name))
			continue;

		AUTO_FREE char *start = path_join(folder, name);
		AUTO_STRV struct strv paths = { 0 };

		scan_glob(start, pattern->rest, &paths, search->withholder.error);
		FOR_EACH(path, &paths)
			if (!credentials_is_template(*path) &&
			    !is_users_choice(search->withholder.plan, *path))
				treat(search, pattern->row, *path);
	}
}

static void notice_path(struct credentials_search *search, const char *path)
{
	AUTO_FREE char *folder = path_parent(path);

	notice(search, folder, path_name(path));
}

/* A folder with a `bin` is one installation, and the table knows where that keeps others. */
static void search_folder(struct credentials_search *search, const char *path, unsigned int depth)
{
	const struct plan *plan = search->withholder.plan;
	const struct mount *holder = mounts_holder(&plan->mounts, path);
	const struct scan scan = { search->withholder.error, notice, search, "bin",
				   .probe = text_after(path, "/opt/") ? CI_RUNNER_KEY : NULL };

	if (!holder || !mount_shows_host(holder) || !S_ISDIR(holder->mode) ||
	    is_users_choice(plan, path) || path_below(path, plan->workspace) ||
	    streq(path_name(path), "node_modules"))
		return;
	if (holder->kind == MOUNT_CACHE)
		depth = 0;
	notice_path(search, path);
	scan_tree(&scan, path, depth);
}

static void search_tools(struct credentials_search *search)
{
	static const char *const prefixes[] = { "/opt", "/usr", "/usr/local" };
	const struct plan *plan = search->withholder.plan;
	AUTO_STRV struct strv optional = { 0 };

	patterns_use(&search->patterns, TOOLS);
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		add_resolved(search, prefixes[i], 0);
	FOR_EACH(use, &plan->toolchains)
		add_place(search, use->path, TOOLS_DEPTH);
	FOR_EACH(mount, &plan->mounts)
		if ((mount->rank == RANK_TOOL && mount_shows_host(mount)) ||
		    streq(path_name(mount->path), ".linuxbrew"))
			add_place(search, mount->path, TOOLS_DEPTH);
	scan_glob("/opt", "*", &optional, search->withholder.error);
	FOR_EACH(path, &optional)
		add_resolved(search, *path, TOOLS_DEPTH - 1);
	/* By index, as the list grows. */
	for (size_t i = 0; i < search->places.len; i++)
		search_folder(search, search->places.items[i].path, search->places.items[i].depth);
}

int credentials_withhold(struct plan *plan, const struct strv *found, struct error *error)
{
	AUTO(search_clear) struct credentials_search search = { { plan, error } };
	AUTO_REPOSITORIES struct repositories repositories = { 0 };

	repositories_find(&repositories, found, error);
	guard_grant(plan, &repositories);
	repositories_adapt(&repositories, &search.withholder);

	search.uses_npm = plan->program && fnmatch("np[mx]", path_name(plan->program), 0) == 0;
	patterns_use(&search.patterns, WORKSPACE);
	FOR_EACH(path, found) {
		search.uses_npm |= streq(path_name(*path), "package.json");
		notice_path(&search, *path);
	}
	ci_runner_hide_own(plan, error);
	search_tools(&search);
	patterns_use(&search.patterns, SYSTEM);
	scan_tree(&(struct scan){ error, notice, &search }, "/etc", 0);
	withhold_among(&search.withholder, "/etc", REDACT_ANY, "a password");

	withheld_settle(plan);
	git_exclude_withheld(&search.withholder);
	guard_protect(plan, found, &repositories, error);
	return error->what ? -1 : 0;
}
