/* Which folders hold a project, and which of those need a stage of their own. */
#include <fcntl.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "cmd/init/projects.h"
#include "config/glob.h"
#include "plan/git/status.h"

#define DEPTH_MAX 5

static bool is_among(const char *name, const char *list)
{
	AUTO_STRV struct strv names = { 0 };

	strv_split(&names, list, ' ');
	return strv_has(&names, name);
}

/* Not other people's code, nor products, nor the projects that are a test's input. */
static bool is_candidate(const char *parent, const char *name)
{
	AUTO_FREE char *printable = text_printable(name);

	if (strchr(".-~", *name) || !streq(printable, name) ||
	    is_among(name, "node_modules target vendor third_party third-party subprojects venv "
			   "testdata fixtures __fixtures__"))
		return false;
	if (is_among(parent, "test tests __tests__"))
		return is_among(name, "e2e integration acceptance browser playwright");
	return is_among(parent, "packages services apps crates libs modules") ||
	       !is_among(name, "external build dist docs example examples template templates fuzz");
}

/* NOLINTNEXTLINE(misc-no-recursion): DEPTH_MAX bounds it. */
static void list_folders(struct strv *folders, struct git_status *git, const char *folder,
			 int depth)
{
	AUTO_CLOSE int dir = fd_open_below(AT_FDCWD, folder, O_PATH | O_DIRECTORY);
	AUTO_STRV struct strv names = { 0 };

	if (dir < 0)
		return;
	strv_add(folders, folder);
	if (depth == DEPTH_MAX)
		return;

	AUTO_CLOSEDIR DIR *listing = fd_opendir(dir, ".");

	for (struct dirent *entry; listing && (entry = fd_readdir(listing));)
		if (entry->d_type != DT_REG && is_candidate(path_name(folder), entry->d_name))
			strv_add(&names, entry->d_name);
	strv_sort(&names);
	FOR_EACH(name, &names) {
		AUTO_FREE char *below = path_join(folder, *name);
		AUTO_FREE char *whole = path_join(git->workspace, below);

		if (git_status_heeds(git, whole, true))
			list_folders(folders, git, below, depth + 1);
	}
}

static void project_clear(struct project *project)
{
	strv_clear(&project->prepare);
	strv_clear(&project->run);
	strv_clear(&project->members);
}

/* The nearest project of that @kind above @folder, or NULL. */
static struct project *find_outer(const struct projects *projects, const struct project_kind *kind,
				  const char *folder)
{
	for (size_t i = projects->len; i-- > 0 && projects->items[i].kind == kind;)
		if (!*projects->items[i].folder || path_below(folder, projects->items[i].folder))
			return &projects->items[i];
	return NULL;
}

static bool is_member(const struct project *outer, const struct project *project)
{
	const char *path =
		*outer->folder ? path_below(project->folder, outer->folder) : project->folder;
	bool is_listed = false;

	FOR_EACH(word, &outer->members) {
		const char *named = *word + (**word == '!');
		AUTO_FREE char *glob = xstrdup(text_after(named, "./") ?: named);
		size_t len = strlen(glob);

		if (len && glob[len - 1] == '/')
			glob[len - 1] = '\0';
		if (*glob && globs_match(&(struct strv){ &glob, 1 }, path))
			is_listed = **word != '!';
	}
	return is_listed && !project->is_no_member;
}

static void try_folder(struct projects *projects, const struct project_kind *kind,
		       const char *folder)
{
	AUTO_CLOSE int dir = fd_open_below(AT_FDCWD, folder, O_PATH | O_DIRECTORY);
	struct project *outer = find_outer(projects, kind, folder);
	AUTO(project_clear) struct project project = { kind, folder, outer && outer->members.len };

	kind->examine(dir, &project);
	project.uses_chromium = project_drives_chromium(kind, dir);
	if (outer && is_member(outer, &project)) {
		outer->uses_chromium |= project.uses_chromium;
		outer->would_wait |= project.would_wait;
		return;
	}
	if (!project.run.len || (outer && !project.stands_alone))
		return;
	/* It comes last, as nothing below it has been added before. */
	if (outer && outer->is_doubtful && !outer->members.len)
		project_clear(&projects->items[--projects->len]);
	*LIST_ADD(projects) = project;
	project = (struct project){ 0 };
}

void projects_find(struct projects *projects)
{
	AUTO_FREE char *cwd = getcwd(NULL, 0);
	AUTO_GIT_STATUS struct git_status git = { cwd };

	if (cwd)
		list_folders(&projects->folders, &git, "", 0);
	for (const struct project_kind *kind = project_kinds; kind->name; kind++) {
		if (kind->only_alone && projects->len)
			continue;
		FOR_EACH(folder, &projects->folders)
			try_folder(projects, kind, *folder);
	}
}

void projects_clear(struct projects *projects)
{
	FOR_EACH(project, projects)
		project_clear(project);
	free(projects->items);
	strv_clear(&projects->folders);
}
