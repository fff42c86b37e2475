#include "plan/git/repositories.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "config/glob.h"
#include "plan/git/git.h"
#include "plan/secrets/scan.h"

#define CONFIGS_MAX 100
#define NAME_DEPTH_MAX 16 /* of a submodule's or a branch's name */
#define EXCLUDE_MAX (4 << 20)

/*
 * The index notes each file's owner, inode and ctime, and the jar's differ. With this, git
 * compares the size and the mtime alone.
 */
#define STAT_SETTING "\n[core]\n\tcheckStat = minimal\n"

static void repository_clear(struct repository *repository)
{
	free(repository->folder);
	free(repository->top);
	strv_clear(&repository->configs);
	git_config_clear(&repository->config);
}

void repositories_clear(struct repositories *repositories)
{
	FOR_EACH(repository, repositories)
		repository_clear(repository);
	free(repositories->items);
	*repositories = (struct repositories){ 0 };
}

static bool is_include(const struct git_entry *entry)
{
	return entry->value && streq(entry->key, "path") &&
	       (streq(entry->section, "include") || streq(entry->section, "includeif"));
}

/* Reads each of the configs, and adds those that they include. */
static void read_configs(struct repository *repository, struct error *error)
{
	struct strv *paths = &repository->configs;

	for (size_t i = 0; i < paths->len && i < CONFIGS_MAX; i++) {
		AUTO_FREE char *folder = path_parent(paths->items[i]);
		AUTO_FREE char *text = file_read(AT_FDCWD, paths->items[i], GIT_CONFIG_MAX);
		size_t next = repository->config.len;

		if (!text && errno != EISDIR && errno != EINVAL && errno != EFBIG)
			scan_fail(paths->items[i], error);
		git_config_parse(&repository->config, text ?: "");
		for (; next < repository->config.len; next++) {
			const struct git_entry *entry = &repository->config.items[next];
			AUTO_FREE char *path =
				is_include(entry) ? git_config_path(folder, entry->value) : NULL;

			if (path && !strv_has(paths, path))
				strv_take(paths, TAKE(path));
		}
	}
}

static void add(struct repositories *repositories, const char *folder, const char *top,
		struct error *error)
{
	AUTO_FREE char *real = path_resolve(folder, NULL);

	if (!real) {
		scan_fail(folder, error);
		return;
	}
	FOR_EACH(known, repositories) {
		if (!streq(known->folder, real))
			continue;
		if (top && !known->top)
			known->top = xstrdup(top);
		return;
	}

	struct repository *repository = LIST_ADD(repositories);

	strv_take(&repository->configs, path_join(real, "config"));
	strv_take(&repository->configs, path_join(real, "config.worktree"));
	read_configs(repository, error);

	const char *named = git_config_get(&repository->config, "core", "worktree");

	repository->top = named ? path_join(real, named) : top ? xstrdup(top) : NULL;
	repository->folder = TAKE(real);
}

static void notice_head(void *data, const char *folder, const char *name)
{
	if (streq(name, "HEAD"))
		strv_add(data, folder);
}

/* By index, as the list grows. */
static void add_inner(struct repositories *repositories, size_t index, struct error *error)
{
	AUTO_FREE char *modules = path_join(repositories->items[index].folder, "modules");
	AUTO_STRV struct strv folders = { 0 };

	scan_glob(repositories->items[index].folder, "worktrees/*", &folders, error);
	scan_tree(&(struct scan){ error, notice_head, &folders }, modules, NAME_DEPTH_MAX);
	FOR_EACH(folder, &folders)
		add(repositories, *folder, NULL, error);
}

void repositories_find(struct repositories *repositories, const struct strv *marks,
		       struct error *error)
{
	/* The main work trees go first, as a linked one would lend the repository its own top. */
	FOR_EACH(mark, marks) {
		AUTO_FREE char *top = path_parent(*mark);

		if (streq(path_name(*mark), ".git") && path_type("/", *mark) == S_IFDIR)
			add(repositories, *mark, top, error);
	}
	FOR_EACH(mark, marks) {
		AUTO_FREE char *top = path_parent(*mark);

		if (streq(path_name(*mark), ".git")) {
			AUTO_FREE char *folder = git_find_folder(top);
			AUTO_FREE char *common = git_find_common(folder);

			add(repositories, folder, top, error);
			if (!streq(common, folder))
				add(repositories, common, top, error);
		} else if (streq(path_name(*mark), "HEAD") && path_type(top, "objects")) {
			add(repositories, top, NULL, error);
		}
	}
	for (size_t i = 0; i < repositories->len; i++)
		add_inner(repositories, i, error);
}

/* An entry may name a file of secrets, from the top of a work tree. */
static void withhold_store(struct withholder *withholder, const struct git_entry *entry,
			   const char *top)
{
	const char *value = entry->value ?: "";

	if (streq(entry->section, "credential") && strstr(value, "--file")) {
		value = strstr(value, "--file") + strlen("--file");
		value += strspn(value, "= '\"");
	} else if (!streq(entry->key, "cookiefile") && !streq(entry->key, "sslkey")) {
		return;
	}

	AUTO_FREE char *name = xstrndup(value, strcspn(value, "'\""));
	AUTO_FREE char *path = git_config_path(top, name);

	withhold(withholder, path, LEAVE_OUT, GIT_TOKEN_WHY);
}

static void notice_log(void *data, const char *folder, const char *name)
{
	AUTO_FREE char *path = path_join(folder, name);

	withhold(data, path, REDACT_URLS, GIT_TOKEN_WHY);
}

/* `git pull URL` notes the URL in the log of HEAD, and in that of each ref that it moves. */
static void withhold_logs(struct withholder *withholder, const char *folder, bool suspect)
{
	AUTO_FREE char *fetched = path_join(folder, "FETCH_HEAD");
	AUTO_FREE char *head = path_join(folder, "logs/HEAD");
	AUTO_FREE char *refs = path_join(folder, "logs/refs");

	suspect |= withhold(withholder, fetched, REDACT_URLS, GIT_TOKEN_WHY) != NULL;
	suspect |= withhold(withholder, head, REDACT_URLS, GIT_TOKEN_WHY) != NULL;
	if (suspect)
		scan_tree(&(struct scan){ withholder->error, notice_log, withholder }, refs,
			  NAME_DEPTH_MAX);
}

/* Returns whether any of them held a token. */
static bool withhold_configs(struct withholder *withholder, const struct repository *repository)
{
	AUTO_FREE char *main_top = repository->folder ? path_parent(repository->folder) : NULL;
	size_t before = withholder->plan->withheld.len;

	FOR_EACH(path, &repository->configs)
		withhold(withholder, *path, REDACT_GIT_CONFIG, GIT_TOKEN_WHY);
	FOR_EACH(entry, &repository->config) {
		withhold_store(withholder, entry, repository->top ?: "/");
		if (main_top)
			withhold_store(withholder, entry, main_top);
	}
	return withholder->plan->withheld.len > before;
}

static void withhold_tokens(struct withholder *withholder, const struct repository *repository)
{
	AUTO_STRV struct strv files = { 0 };

	withhold_logs(withholder, repository->folder, withhold_configs(withholder, repository));
	/* People and editors leave copies beside a config, such as config.bak and .config.swp. */
	scan_glob(repository->folder, "*", &files, withholder->error);
	FOR_EACH(file, &files)
		if (strcasestr(path_name(*file), "config") && !streq(path_name(*file), "config"))
			withhold(withholder, *file, REDACT_GIT_CONFIG, GIT_TOKEN_WHY);
}

void repositories_withhold_clone(struct withholder *withholder, const char *folder)
{
	AUTO_REPOSITORIES struct repositories repositories = { 0 };

	if (path_type("/", folder) != S_IFDIR)
		return;
	add(&repositories, folder, NULL, withholder->error);
	for (size_t i = 0; i < repositories.len; i++)
		add_inner(&repositories, i, withholder->error);
	FOR_EACH(repository, &repositories)
		withhold_tokens(withholder, repository);
}

void repositories_withhold_config(struct withholder *withholder, const char *path)
{
	AUTO(repository_clear) struct repository repository = { 0 };

	strv_add(&repository.configs, path);
	read_configs(&repository, withholder->error);
	if (repository.config.len || repository.config.comments.len)
		withhold_configs(withholder, &repository);
}

/* A config that `keep` names has to be the real one, or the command's edits would be lost. */
static void relax_stat_check(struct withholder *withholder, const struct repository *repository)
{
	struct plan *plan = withholder->plan;
	const char *path = repository->configs.items[0];
	const char *in_workspace = path_below(path, plan->workspace);
	const char *check = git_config_get(&repository->config, "core", "checkstat");

	if (!repository->top || (check && streq(check, "minimal")))
		return;
	FOR_EACH(override, &plan->overrides) {
		if (!override->text || !streq(override->path, path))
			continue;

		AUTO_FREE char *redacted = override->text;

		override->text = xasprintf("%s" STAT_SETTING, redacted);
		return;
	}
	if ((in_workspace && globs_match(&plan->keep, in_workspace)) ||
	    !withholder_may_replace(withholder, path))
		return;

	AUTO_FREE char *text = file_read(AT_FDCWD, path, GIT_CONFIG_MAX);
	struct stat st;

	if (text && lstat(path, &st) == 0 && S_ISREG(st.st_mode))
		overrides_add(&plan->overrides, path, xasprintf("%s" STAT_SETTING, text),
			      "lets git find a clean tree clean");
}

void repositories_adapt(const struct repositories *repositories, struct withholder *withholder)
{
	FOR_EACH(repository, repositories) {
		withhold_tokens(withholder, repository);
		relax_stat_check(withholder, repository);
	}
}

static bool is_shown(const struct plan *plan, const char *path)
{
	AUTO_FREE char *named = path_join(plan->cwd, path);
	AUTO_FREE char *real = path_resolve(named, NULL);

	return real && mounts_show(&plan->mounts, real);
}

void repositories_pass_variables(struct plan *plan)
{
	static const char *const names[] = {
		"GIT_INDEX_FILE",
		"GIT_DIR",
		"GIT_WORK_TREE",
		"GIT_COMMON_DIR",
		"GIT_PREFIX",
		"GIT_OBJECT_DIRECTORY",
		"GIT_ALTERNATE_OBJECT_DIRECTORIES",
	};
	const char *folder = getenv("GIT_DIR");

	/* They describe one repository together, and mislead where the jar lacks it. */
	if (folder ? !is_shown(plan, folder)
		   : !getenv("GIT_INDEX_FILE") || !path_type(plan->workspace, ".git"))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const char *value = getenv(names[i]);

		if (value && is_shown(plan, value))
			env_pass(&plan->env, names[i], "git's word to a hook");
	}
}

static bool is_written(const struct plan *plan, const char *path)
{
	const struct mount *holder = mounts_holder(&plan->mounts, path);

	return holder && holder->kind == MOUNT_WRITE;
}

static struct override *open_list(struct withholder *withholder, const char *path)
{
	struct overrides *overrides = &withholder->plan->overrides;

	FOR_EACH(override, overrides)
		if (streq(override->path, path))
			return override;
	if (!withholder_may_replace(withholder, path))
		return NULL;

	char *text = file_read(AT_FDCWD, path, EXCLUDE_MAX);

	if (!text && errno != ENOENT)
		return NULL;

	struct override *override = overrides_add(overrides, path, text ?: xstrdup(""),
						  "git passes over withheld files");

	override->make_place = true;
	return override;
}

static void add_line(struct override *list, const char *name)
{
	AUTO_FREE char *before = list->text;
	struct buf text = { 0 };

	buf_printf(&text, "%s\n/", before);
	for (; *name; name++) {
		if (strchr("\\*?[ ", *name))
			buf_add_char(&text, '\\');
		buf_add(&text, strchr("\r\n", *name) ? "?" : name, 1);
	}
	list->text = buf_take(&text);
}

/* Unless it is @always needed, only where the list or the @file lies in a `write`. */
static void exclude(struct withholder *withholder, const char *file, bool always)
{
	const struct plan *plan = withholder->plan;
	AUTO_FREE char *parent = path_parent(file);
	AUTO_FREE char *top = git_find_top(parent);

	if (!top)
		return;

	AUTO_FREE char *folder = git_find_folder(top);
	AUTO_FREE char *common = git_find_common(folder);
	AUTO_FREE char *named = path_join(common, "info/exclude");
	AUTO_FREE char *path = path_resolve(named, NULL);

	if (!path || !(always || is_written(plan, file) || is_written(plan, path)))
		return;

	struct override *list = open_list(withholder, path);

	if (list && list->text)
		add_line(list, path_below(file, top));
}

void git_exclude_withheld(struct withholder *withholder)
{
	const struct plan *plan = withholder->plan;

	FOR_EACH(entry, &plan->withheld)
		if (plan->guard.granted.len && path_below(entry->path, plan->workspace) &&
		    !strstr(entry->path, "/.git/"))
			exclude(withholder, entry->path, false);
	/* Under the filter seal a cache is a link, which a rule such as "target/" does not match.
	 */
	FOR_EACH(mount, &plan->mounts)
		if (mount->kind == MOUNT_LASTING && plan->seal == SEAL_FILTER &&
		    path_below(mount->path, plan->workspace))
			exclude(withholder, mount->path, true);
}
