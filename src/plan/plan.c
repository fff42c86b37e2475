#include "plan/plan.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "config/typos.h"
#include "plan/caches.h"
#include "plan/filter/fit.h"
#include "plan/git/guard.h"
#include "plan/git/repositories.h"
#include "plan/paths.h"
#include "plan/seal-choice.h"
#include "plan/secrets/credentials.h"
#include "plan/system.h"
#include "plan/tools/toolchain.h"

/*
 * A shell turns <(...) and >(...) into the path of a pipe, at the end of a word. Nothing else comes
 * along unasked: by such a path the command could write to a file that was opened for reading.
 */
static void keep_if_pipe(struct plan *plan, const char *word)
{
	const char *path = strstr(word, "/dev/fd/") ?: strstr(word, "/proc/self/fd/");
	uint64_t fd;
	struct stat st;

	if (path && !strpbrk(word, " \t\n") && text_to_number(path_name(path), INT_MAX, &fd) &&
	    fd > STDERR_FILENO && fcntl((int)fd, F_GETFD) == 0 && fstat((int)fd, &st) == 0 &&
	    S_ISFIFO(st.st_mode))
		*LIST_ADD(&plan->kept_fds) = (int)fd;
}

static int add_kept_fds(struct plan *plan, struct error *error)
{
	FOR_EACH(value, &plan->settings->keep_fd) {
		uint64_t fd = 0;

		text_to_number(value->text, INT_MAX, &fd);

		/* One that is close-on-exec was not inherited: it is belljar's own. */
		if (fcntl((int)fd, F_GETFD) != 0) {
			error_set(error, 0, "that descriptor is not open");
			error_remedy(error, "open it for belljar, as in `belljar ... %d<FILE`",
				     (int)fd);
			return value_blame(value, "keep-fd", error);
		}
		*LIST_ADD(&plan->kept_fds) = (int)fd;
	}
	FOR_EACH(word, &plan->argv)
		keep_if_pipe(plan, *word);
	return 0;
}

static int add_ignored(struct plan *plan, struct error *error)
{
	FOR_EACH(value, &plan->settings->ignore)
		if (host_patterns_add(&plan->ignore, value->text, error) < 0)
			return value_blame(value, "ignore", error);
	FOR_EACH(value, &plan->settings->blackhole)
		if (host_patterns_add(&plan->blackhole, value->text, error) < 0)
			return value_blame(value, "blackhole", error);
	return 0;
}

/* init would signal the pids that it finds there, and hit other processes or none. */
static int check_host_proc(const struct plan *plan, struct error *error)
{
	AUTO_FREE char *status = file_read(AT_FDCWD, "/proc/self/status", 1 << 20);
	AUTO_FREE char *own = xasprintf("\nNSpid:\t%d\n", getpid());

	if (status && strstr(status, own))
		return 0;
	error_set(error, status ? 0 : errno, "%s needs the /proc of belljar's own pid namespace",
		  plan->seal == SEAL_FILTER ? "the filter seal" : "--proc host");
	return error_remedy(error, "mount it, as `unshare --mount-proc` does, or pass %s",
			    plan->seal == SEAL_FILTER ? "--seal namespaces" : "--proc fresh");
}

/* A home that the caller cannot reach holds nothing to hide. Any other has to be known. */
static int find_home(struct plan *plan, struct error *error)
{
	const char *home = getenv("HOME");

	if (!home || *home != '/' || (plan->host_home = path_resolve(home, NULL)))
		return 0;
	if (errno == EACCES || errno == ENOTDIR || errno == ELOOP || errno == ENAMETOOLONG)
		return 0;
	error_set(error, errno, "cannot reach the home, %s", home);
	return error_remedy(error, "run again, or set HOME to a folder that can be reached");
}

static int add_basics(struct plan *plan, const struct invocation *asked, struct error *error)
{
	const struct settings *settings = plan->settings = asked->settings;

	plan->asked = *asked;
	strv_add_all(&plan->argv, asked->argv);
	plan->asked.argv = plan->argv.items;
	if (find_home(plan, error) < 0 || caller_identify(&plan->caller, error) < 0 ||
	    workspace_choose(plan, plan->asked.project, error) < 0)
		return -1;
	if (seal_choose(plan, error) < 0 || (plan->shares_pids && check_host_proc(plan, error) < 0))
		return -1;
	system_choose_home(plan);

	/* The user's variables come early, as PATH and the like decide what is shown. */
	variables_add_defaults(plan);
	variables_add_settings(plan);
	if (add_kept_fds(plan, error) < 0 || add_ignored(plan, error) < 0)
		return -1;
	plan->doors.shares_loopback = plan->seal == SEAL_FILTER;
	if (doors_plan(&plan->doors, settings, &plan->env, error) < 0)
		return -1;
	if (plan->seal == SEAL_FILTER)
		caller_keep_name(&plan->caller);
	else
		caller_find_kept_name(&plan->caller);
	doors_keep_name(&plan->doors, plan->caller.kept_name);
	return 0;
}

static int add_files(struct plan *plan, struct error *error)
{
	AUTO_STRV struct strv found = { 0 };

	if (plan->argv.len)
		plan->program = programs_find(plan, plan->argv.items[0]);

	system_add_mounts(plan);
	workspace_add_mounts(plan);
	if (typos_check(plan->settings, plan->workspace, error) < 0 || caches_add(plan, error) < 0)
		return -1;
	toolchains_add(plan);
	programs_add_mounts(plan);
	certificates_add(plan);
	if (paths_add(plan, error) < 0 || caches_settle(plan, error) < 0 ||
	    credentials_search(plan, &found, error) < 0 || build_tools_add(plan, error) < 0)
		return -1;
	system_finish_mounts(plan);
	mounts_settle(&plan->mounts);
	if (credentials_withhold(plan, &found, error) < 0)
		return -1;
	if (plan->seal == SEAL_NAMESPACES)
		etc_add_mounts(plan);
	mounts_settle(&plan->mounts);
	overrides_settle(&plan->overrides, &plan->mounts);
	repositories_pass_variables(plan);

	/* The user's variables also have the last word, over what toolchains and doors have set. */
	variables_add_settings(plan);
	toolchains_finish(plan);
	doors_mend_env(&plan->doors, &plan->env);
	paths_finish(plan);
	return plan->seal == SEAL_FILTER ? fit_plan(plan, error) : 0;
}

static void replace_command(struct plan *plan)
{
	struct invocation *asked = &plan->asked;

	strv_clear(&plan->argv);
	strv_add_all(&plan->argv, TAKE(asked->instead));
	asked->argv = plan->argv.items;
	free(plan->program);
	plan->program = asked->instead_program ? xstrdup(asked->instead_program) : NULL;
}

int plan_make(struct plan *plan, const struct invocation *asked, struct error *error)
{
	if (add_basics(plan, asked, error) < 0 || add_files(plan, error) < 0)
		return -1;
	if (asked->instead)
		replace_command(plan);
	return 0;
}

int plan_sketch(struct plan *plan, const struct invocation *asked, struct error *error)
{
	return add_basics(plan, asked, error) ?: caches_add(plan, error) ?: paths_add(plan, error);
}

void plan_clear(struct plan *plan)
{
	FOR_EACH(use, &plan->toolchains) {
		free(use->path);
		free(use->why);
	}
	free(plan->toolchains.items);
	FOR_EACH(entry, &plan->withheld)
		free(entry->path);
	free(plan->withheld.items);
	strv_clear(&plan->skimmed);
	guard_clear(&plan->guard);
	free(plan->kept_fds.items);
	free(plan->folder);
	free(plan->program);
	free(plan->workspace);
	free(plan->cwd);
	free(plan->base);
	free(plan->shelf);
	free(plan->home);
	free(plan->host_home);
	strv_clear(&plan->argv);
	strv_clear(&plan->keep);
	strv_clear(&plan->excused);
	strv_clear(&plan->xdg_folders);
	env_clear(&plan->env);
	mounts_clear(&plan->mounts);
	overrides_clear(&plan->overrides);
	host_patterns_clear(&plan->ignore);
	host_patterns_clear(&plan->blackhole);
	doors_clear(&plan->doors);
	*plan = (struct plan){ 0 };
}

bool plan_is_workspace(const struct plan *plan, const struct mount *mount)
{
	return mount->rank == RANK_WORKSPACE && streq(mount->path, plan->workspace);
}
