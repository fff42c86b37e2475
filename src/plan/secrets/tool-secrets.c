#include "plan/secrets/tool-secrets.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/secrets/scan.h"
#include "plan/system.h"

#define WHY "a password in a URL"
/* npm's index has a file for each download, spread over 256 folders. */
#define NPM_FOLDERS_MAX 100
#define NPM_SECRETS_MAX 1000

/* Reading a large index takes longer than the whole set-up, so only npm's own users pay for it. */
void downloads_withhold_npm(struct withholder *withholder, const char *path, bool uses_npm)
{
	size_t before = withholder->plan->withheld.len;
	AUTO_STRV struct strv folders = { 0 };
	AUTO_STRV struct strv files = { 0 };

	scan_glob(path, "*", &folders, withholder->error);
	if (folders.len > NPM_FOLDERS_MAX && !uses_npm) {
		withhold(withholder, path, LEAVE_OUT_FOLDER,
			 "may hold a password, and the workspace has no package.json");
		return;
	}
	FOR_EACH(folder, &folders)
		scan_glob(*folder, "*/*", &files, withholder->error);
	FOR_EACH(file, &files) {
		if (withholder->plan->withheld.len - before == NPM_SECRETS_MAX) {
			withhold(withholder, path, LEAVE_OUT_FOLDER, "full of passwords");
			return;
		}
		withhold(withholder, *file, REDACT_NPM_INDEX, WHY);
	}
}

static void withhold_all(struct withholder *withholder, const char *base, const char *glob,
			 enum treatment treatment)
{
	AUTO_STRV struct strv paths = { 0 };

	scan_glob(base, glob, &paths, withholder->error);
	FOR_EACH(path, &paths)
		withhold(withholder, *path, treatment, WHY);
}

void downloads_withhold_conda(struct withholder *withholder, const char *meta)
{
	AUTO_FREE char *prefix = path_parent(meta);
	size_t before = withholder->plan->withheld.len;

	withhold_all(withholder, meta, "history", REDACT_CHANNELS);
	withhold_all(withholder, prefix, "pkgs/urls", REDACT_CHANNELS);
	withhold_all(withholder, prefix, "pkgs/urls.txt", REDACT_CHANNELS);
	withhold_among(withholder, meta, REDACT_CHANNELS, WHY);
	if (withholder->plan->withheld.len == before)
		return;
	/* The package cache repeats those URLs, and is too large to read without that cause. */
	withhold_all(withholder, prefix, "pkgs/*/info/repodata_record.json", REDACT_CHANNELS);
	withhold_all(withholder, prefix, "pkgs/cache", LEAVE_OUT_FOLDER);
}

/* PEP 610 has a package that was installed from a URL keep that in direct_url.json. */
static void withhold_site(struct withholder *withholder, const char *lib, const char *name)
{
	AUTO_FREE char *site = path_join(lib, name);
	AUTO_CLOSEDIR DIR *dir = opendir(site);

	for (const struct dirent *entry; dir && (entry = fd_readdir(dir));) {
		if (!streq(strrchr(entry->d_name, '.') ?: "", ".dist-info"))
			continue;

		AUTO_FREE char *record = path_join(entry->d_name, "direct_url.json");

		if (faccessat(dirfd(dir), record, F_OK, 0) == 0)
			withhold_all(withholder, site, record, REDACT_SETTINGS);
		else
			scan_fail(site, withholder->error);
	}
	if (errno)
		scan_fail(site, withholder->error);
}

static void withhold_sites(struct withholder *withholder, const char *version)
{
	const struct plan *plan = withholder->plan;
	const struct mount *holder = mounts_holder(&plan->mounts, version);
	struct stat st;

	/*
	 * What the user names outside the workspace is shown as it is. A link leads to a
	 * sibling.
	 */
	if ((holder && holder->rank == RANK_USER && !path_below(version, plan->workspace)) ||
	    (lstat(version, &st) == 0 && S_ISLNK(st.st_mode)))
		return;
	withhold_site(withholder, version, "site-packages");
	withhold_site(withholder, version, "dist-packages");
}

void downloads_withhold_python(struct withholder *withholder, const char *lib)
{
	AUTO_STRV struct strv versions = { 0 };

	/* That holds the distribution's own packages, among thousands of entries on some hosts. */
	if (path_below(lib, "/usr/lib"))
		return;
	if (text_after(path_name(lib), "lib"))
		scan_glob(lib, "py*", &versions, withholder->error);
	else
		strv_add(&versions, lib);
	FOR_EACH(version, &versions)
		withhold_sites(withholder, *version);
}

void downloads_withhold_environment(struct withholder *withholder, const char *path)
{
	AUTO_FREE char *prefix = path_parent(path);
	AUTO_FREE char *lib = path_join(prefix, "lib");

	downloads_withhold_python(withholder, lib);
}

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
