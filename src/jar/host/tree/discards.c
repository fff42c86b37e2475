#include "jar/host/tree/discards.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/git/gitignore.h"
#include "plan/git/status.h"

/* `rm` or a compiler can get thousands of arguments, and a hint is not worth a look at each. */
#define PATHS_MAX 256
#define SETTINGS_MAX (256 << 10)

/*
 * The files that the user has asked the command for
 */

/* The parts of a word that could be a path: "out.xml", "--junitxml=out.xml", "xml:out.xml". */
static void add_word(struct strv *paths, const struct plan *plan, const char *word)
{
	const char *const parts[] = {
		*word == '-' ? text_after(word, "-o") : word,
		strchr(word, '=') ? strchr(word, '=') + 1 : NULL,
		strchr(word, ':') ? strrchr(word, ':') + 1 : NULL,
	};

	for (size_t i = 0; i < ARRAY_SIZE(parts) && paths->len < PATHS_MAX; i++) {
		if (!parts[i] || !*parts[i])
			continue;

		AUTO_FREE char *path = path_join(plan->cwd, parts[i]);

		if (strstr(path, "/.."))
			strv_take(paths, path_resolve(path, NULL) ?: TAKE(path));
		else if (!strv_has(paths, path))
			strv_take(paths, TAKE(path));
	}
}

static bool is_result_option(const char *word)
{
	AUTO_FREE char *name = xstrndup(word, strcspn(word, "="));

	return (text_after(name, "--") && name[2] && !strstr(name, "temp") &&
		!strstr(name, "cache")) ||
	       streq(name, "log_file");
}

/* Of a line for a shell or a file of settings only the options count: the rest is often scratch. */
static void add_options(struct strv *paths, const struct plan *plan, const char *text)
{
	AUTO_FREE char *copy = xstrdup(text);
	char *rest = copy;
	bool awaits_value = false;

	for (const char *word; (word = strsep(&rest, " \t\r\n;&|()<>'\",[]"));) {
		if (!*word || streq(word, "="))
			continue;
		/* As in "addopts=--junitxml=out.xml". */
		word = strstr(word, "=--") ? strstr(word, "=--") + 1 : word;
		if (awaits_value || is_result_option(word))
			add_word(paths, plan, word);
		awaits_value = is_result_option(word) && !strchr(word, '=');
	}
}

static void add_pytest_settings(struct strv *paths, const struct plan *plan, const char *folder)
{
	static const char *const names[] = { "pytest.ini",     ".pytest.ini", "pytest.toml",
					     "pyproject.toml", "tox.ini",     "setup.cfg" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		AUTO_FREE char *path = path_join(folder, names[i]);
		AUTO_FREE char *text = file_read(AT_FDCWD, path, SETTINGS_MAX);

		if (text)
			add_options(paths, plan, text);
	}
}

struct strv discards_find_named(const struct plan *plan)
{
	struct strv paths = { 0 };

	add_options(&paths, plan, env_get(&plan->env, "PYTEST_ADDOPTS") ?: "");
	add_pytest_settings(&paths, plan, plan->cwd);
	if (!streq(plan->cwd, plan->workspace))
		add_pytest_settings(&paths, plan, plan->workspace);
	for (size_t i = 1; i < plan->argv.len && paths.len < PATHS_MAX; i++) {
		add_word(&paths, plan, plan->argv.items[i]);
		add_options(&paths, plan, plan->argv.items[i]);
	}
	return paths;
}

/*
 * What is thrown away
 */

static bool is_news(struct git_status *status, const struct gitignore *snapshots,
		    const struct difference *file, enum discards_extent extent)
{
	if (extent == DISCARDS_REPORTS)
		return false;

	bool all = extent == DISCARDS_ALL;
	AUTO_FREE char *path = path_join(status->workspace, file->path);

	if (file->kind != CHANGE_CREATED && git_status_tracks(status, path, false))
		return true;
	if (git_status_ignores(status, path, false))
		return false;
	if (all || git_status_has_rules(status))
		return all || file->kind != CHANGE_DELETED;
	/* Nothing tells a new source from a build's output here. */
	return file->kind == CHANGE_MODIFIED ||
	       (file->kind == CHANGE_CREATED && gitignore_match(snapshots, file->path, false));
}

/* Ant, Maven and Gradle write their TEST-*.xml unasked. */
static bool is_report(const struct tree *workspace, const struct difference *file)
{
	const char *name = path_name(file->path);
	char head[1024] = "";

	if (!S_ISREG(file->st.st_mode) || fnmatch("*.xml", name, 0) || text_after(name, "TEST-"))
		return false;

	AUTO_CLOSE int fd = tree_open(workspace, file->path, &file->st);

	return read(fd, head, sizeof(head) - 1) > 0 &&
	       (strstr(head, "<testsuite") || strstr(head, "<coverage "));
}

static bool holds_carried(const struct differences *differences, const struct difference *folder)
{
	for (const struct difference *entry = folder;
	     entry < differences->items + differences->len && path_below(entry->path, folder->path);
	     entry++)
		if (entry->carried)
			return true;
	return false;
}

/* What the user has named, if that is @path, or the folder of a report of which it is the front. */
static const char *find_named(const struct strv *named, const char *path, const char *top)
{
	FOR_EACH(name, named) {
		const char *rest = path_below(path, *name);

		if (rest && (!*rest || (streq(rest, "index.html") && !streq(*name, top))))
			return *name;
	}
	return NULL;
}

static void add_to_keep(struct notices *discards, const char *path)
{
	while (discards->len && path_below(discards->items[discards->len - 1].path, path)) {
		free(discards->items[--discards->len].path);
		free(discards->items[discards->len].detail);
	}
	*LIST_ADD(discards) = (struct notice){ DISCARD_FILE, xstrdup(path), xstrdup(path) };
}

/* A link that `keep` refused, and an override, have a notice of their own. */
static bool is_settled(const struct tree *workspace, const struct difference *change)
{
	if (change->carried || change->overridden || !*change->path)
		return true;
	if (S_ISDIR(change->st.st_mode))
		return change->kind != CHANGE_CREATED;
	return change->minor ||
	       (S_ISLNK(change->st.st_mode) && tree_carries(workspace, change->path));
}

void discards_add_changes(struct notices *discards, const struct tree *workspace,
			  const struct differences *differences, const struct strv *named,
			  enum discards_extent extent)
{
	AUTO_GIT_STATUS struct git_status status = { workspace->mount->path, tree_name(workspace),
						     workspace->slot };
	AUTO(gitignore_clear) struct gitignore snapshots = { 0 };
	AUTO_FREE char *gone = NULL; /* the outermost of what is being deleted */
	const char *whole = NULL;    /* the last that the user named */

	gitignore_parse(&snapshots, GITIGNORE_SNAPSHOTS);
	FOR_EACH(change, differences) {
		AUTO_FREE char *path = path_join(workspace->mount->path, change->path);
		mode_t mode = change->st.st_mode;

		if (!mode && !(gone && path_below(path, gone))) {
			free(gone);
			gone = xstrdup(path);
		}
		if (is_settled(workspace, change) || (whole && path_below(path, whole)))
			continue;

		const char *name = mode ? find_named(named, path, workspace->mount->path) : NULL;

		if (name && !holds_carried(differences, change))
			add_to_keep(discards, whole = name);
		else if (!mode && is_news(&status, &snapshots, change, extent))
			*LIST_ADD(discards) = (struct notice){ DISCARD_DELETION, xstrdup(path),
							       path_parent(gone) };
		else if ((S_ISREG(mode) || S_ISLNK(mode)) &&
			 (is_news(&status, &snapshots, change, extent) ||
			  is_report(workspace, change)))
			add_to_keep(discards, path);
	}
}

static bool has_time_of(const char *path, const struct difference *change)
{
	struct stat st;

	return lstat(path, &st) == 0 &&
	       clock_count(&st.st_mtim) == clock_count(&change->st.st_mtim);
}

bool discards_rewrite_source(const struct tree *tree, const struct differences *differences)
{
	AUTO_GIT_STATUS struct git_status status = { tree->plan->workspace };

	FOR_EACH(change, differences) {
		if (change->kind == CHANGE_CREATED || S_ISDIR(change->st.st_mode) ||
		    change->overridden || (change->carried && !change->minor))
			continue;

		AUTO_FREE char *path = path_join(tree->mount->path, change->path);
		const char *rest = path_below(path, status.workspace);

		if (rest && *rest && git_status_heeds(&status, path, false) &&
		    !(change->minor && has_time_of(path, change)))
			return true;
	}
	return differences->partial;
}

static bool has_content(int root, const char *folder, const char *name)
{
	AUTO_FREE char *path = path_join(folder, name);
	AUTO_CLOSE int fd = fd_open_below(root, path, O_PATH);
	struct stat st;

	return fd >= 0 && fstat(fd, &st) == 0 && S_ISREG(st.st_mode) && st.st_size;
}

static bool is_made_by_the_jar(const struct plan *plan, const char *path)
{
	FOR_EACH(mount, &plan->mounts)
		if (streq(mount->path, path))
			return true;
	return false;
}

void discards_add_scratch(struct notices *discards, const struct plan *plan, int root,
			  const struct strv *named)
{
	FOR_EACH(path, named) {
		const struct mount *holder = mounts_holder(&plan->mounts, *path);

		if (!holder || holder->kind != MOUNT_SCRATCH || plan_is_workspace(plan, holder) ||
		    is_made_by_the_jar(plan, *path))
			continue;

		bool is_file = has_content(root, *path, "");
		AUTO_FREE char *folder = is_file ? path_parent(*path) : xstrdup(*path);

		/* Nobody should be told to open their whole home. */
		if (is_file || has_content(root, *path, "index.html"))
			notices_add(discards,
				    (struct notice){ DISCARD_OUTSIDE, *path,
						     streq(folder, plan->home) ? NULL : folder });
	}
}
