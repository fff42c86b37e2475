/* Where the workspace is. */
#include <errno.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "config/config.h"
#include "plan/git/git.h"
#include "plan/system.h"

static int choose_named(struct plan *plan, const struct value *value, struct error *error)
{
	AUTO_FREE char *path = value_to_path(value, error);

	if (!path)
		return value_blame(value, "workspace", error);
	plan->workspace = mounts_add_route(&plan->mounts, path);

	mode_t type = plan->workspace ? path_type("/", plan->workspace) : 0;

	if (type == S_IFDIR && !system_is_kernel_path(plan->workspace))
		return 0;
	error_set(error, type ? 0 : errno, "cannot use %s as the workspace", path);
	error_remedy(error, "name the folder of a project");
	return value_blame(value, "workspace", error);
}

/* Showing one of these would undo the jar, so it takes the user's word. */
static bool is_too_wide(const struct plan *plan, const char *path)
{
	const char *user = text_after(path, "/home/");

	/* Under sudo or `env -i`, HOME does not name the home that the caller stands in. */
	if (streq(path, "/root") || (user && !strchr(user, '/') && path_type(path, ".profile")))
		return true;
	return streq(path, "/") || streq(path, "/home") || streq(path, "/etc") ||
	       system_is_kernel_path(path) || (plan->host_home && streq(path, plan->host_home));
}

static int choose_default(struct plan *plan, const char *project, struct error *error)
{
	if (project)
		plan->workspace = path_resolve(project, NULL);
	else
		plan->workspace = git_find_top(plan->cwd) ?: xstrdup(plan->cwd);
	if (!plan->workspace)
		return error_set(error, errno, "cannot find %s", project);
	if (!is_too_wide(plan, plan->workspace))
		return 0;

	AUTO_FREE char *word = text_shell_word(plan->workspace);

	error_set(error, 0, "the workspace would be %s, and the command would see all of it", word);
	return error_remedy(
		error,
		"run belljar in a project's folder, or name one with --workspace DIR; if you mean it, pass --workspace %s",
		word);
}

static int choose_dir(struct plan *plan, const struct value *dir, struct error *error)
{
	free(plan->cwd);
	plan->cwd = config_find_dir(dir, error);
	if (!plan->cwd || path_below(plan->cwd, plan->workspace))
		return plan->cwd ? 0 : -1;
	error_set(error, 0, "%s lies outside the workspace, %s", plan->cwd, plan->workspace);
	error_remedy(error, "name a folder inside it, or give the stage its own `workspace`");
	return value_blame(dir, "dir", error);
}

int workspace_choose(struct plan *plan, const char *project, struct error *error)
{
	const struct value *named = &plan->settings->workspace;

	plan->cwd = getcwd(NULL, 0);
	if (!plan->cwd) {
		error_set(error, errno, "cannot find the current folder");
		return error_remedy(error, "change to a folder that exists");
	}
	if (named->text ? choose_named(plan, named, error) : choose_default(plan, project, error))
		return -1;
	if (!path_below(plan->cwd, plan->workspace)) {
		free(plan->cwd);
		plan->cwd = xstrdup(plan->workspace);
	}
	plan->base = xstrdup(plan->cwd);
	return plan->asked.dir ? choose_dir(plan, plan->asked.dir, error) : 0;
}

bool workspace_diverts(const struct plan *plan, const char *path)
{
	AUTO_STRV struct strv route = { 0 };
	AUTO_FREE char *real = path_resolve(path, &route);

	if (!real || path_below(real, plan->workspace))
		return false;
	FOR_EACH(step, &route) {
		struct stat st;

		if (path_below(*step, plan->workspace) && lstat(*step, &st) == 0 &&
		    S_ISLNK(st.st_mode))
			return true;
	}
	return false;
}

/* A shell that came here through a link writes that link into the command's arguments. */
static void add_logical_cwd(struct plan *plan)
{
	const char *logical = getenv("PWD");

	if (!logical || *logical != '/' || streq(logical, plan->cwd))
		return;

	AUTO_FREE char *real = path_resolve(logical, NULL);

	if (real && streq(real, plan->cwd))
		free(mounts_add_route(&plan->mounts, logical));
}

void workspace_add_mounts(struct plan *plan)
{
	struct mounts *mounts = &plan->mounts;

	add_logical_cwd(plan);
	if (plan->settings->workspace_mode == WORKSPACE_EMPTY) {
		mounts_add(mounts, MOUNT_SCRATCH, RANK_WORKSPACE, plan->workspace, "the workspace");
		mounts_add(mounts, MOUNT_FOLDER, RANK_ROUTE, plan->cwd, "the current folder");
		return;
	}
	mounts_add_host(mounts, MOUNT_THROWAWAY, RANK_WORKSPACE, plan->workspace, "the workspace");

	AUTO_FREE char *repository = git_find_linked(plan->workspace);
	AUTO_FREE char *real = repository ? path_resolve(repository, NULL) : NULL;

	if (real && !path_below(real, plan->workspace) && !system_is_shared(plan, real))
		mounts_add_host(mounts, MOUNT_THROWAWAY, RANK_WORKSPACE, repository,
				"the workspace's git repository");
}
