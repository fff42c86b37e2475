#include "plan/secrets/ci-runner.h"

#include "base/path.h"
#include "base/text.h"
#include "plan/secrets/scan.h"
#include "plan/system.h"

static void show_again(struct plan *plan, const char *runner, const char *name)
{
	AUTO_FREE char *path = path_join(runner, name);
	const struct mount *holder = mounts_holder(&plan->mounts, path);

	if (holder && streq(holder->path, runner) && !streq(path, runner))
		mounts_add_host(&plan->mounts, MOUNT_READ, RANK_SYSTEM, path,
				"a CI runner's tools");
}

/* Beside its key lie its logs, and other jobs' checkouts and scripts, each with its token. */
void ci_runner_hide(struct plan *plan, const char *path, struct error *error)
{
	AUTO_FREE char *folder = path_parent(path);
	AUTO_FREE char *runner = path_resolve(folder, NULL);
	const struct mount *holder = runner ? mounts_holder(&plan->mounts, runner) : NULL;
	AUTO_STRV struct strv tools = { 0 };

	if (!holder || holder->rank != RANK_SYSTEM || streq(holder->path, runner) ||
	    system_is_shared(plan, runner) || !path_type(runner, CI_RUNNER_KEY))
		return;
	if (!mounts_add_host(&plan->mounts, MOUNT_HIDE, RANK_JAR, runner, "a CI runner"))
		scan_fail(runner, error);
	*LIST_ADD(&plan->withheld) = (struct withheld){ xstrdup(runner), "a CI runner", true };
	strv_split(&tools, "bin:externals:_work/_tool", ':');
	strv_split(&tools, env_get(&plan->env, "PATH"), ':');
	FOR_EACH(use, &plan->toolchains)
		strv_add(&tools, use->path);
	if (plan->program)
		strv_add(&tools, plan->program);
	FOR_EACH(tool, &tools)
		show_again(plan, runner, *tool);
}

void ci_runner_hide_own(struct plan *plan, struct error *error)
{
	AUTO_FREE char *path = xstrdup(plan->workspace);

	for (; system_holds(path); *strrchr(path, '/') = '\0')
		ci_runner_hide(plan, path, error);
}
