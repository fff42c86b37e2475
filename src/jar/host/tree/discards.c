#include "jar/host/tree/discards.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "jar/host/tree/gitignore.h"
#include "plan/git/git.h"

/* `rm` or a compiler can get thousands of arguments, and a hint is not worth a look at each. */
#define PATHS_MAX 256
#define RULES_MAX (128 << 10)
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
 * Which changes of the workspace `git status` would show. git itself is not asked: it would miss
 * the .gitignore files that the command wrote, and a repository can make it run programs.
 */

/* One folder on the way from the repository's top to a file. */
struct git_scope {
	struct git_scope *outer, *top;
	char *folder; /* absolute */
	bool ignored, has_gitignore;
	struct gitignore rules;
	/* Only at the top of a repository, of a submodule, or of a workspace that has neither: */
	bool is_repository, has_index;
	struct git_index index;
};

/* It is quickest when asked in the order of the paths. */
struct git_status {
	const struct tree *workspace;
	struct git_scope *scope; /* the folder of the last path */
	struct gitignore snapshots;
};

static void leave(struct git_status *status)
{
	AUTO_FREE struct git_scope *scope = status->scope;

	status->scope = scope->outer;
	gitignore_clear(&scope->rules);
	git_index_clear(&scope->index);
	free(scope->folder);
}

static void git_status_clear(struct git_status *status)
{
	while (status->scope)
		leave(status);
	gitignore_clear(&status->snapshots);
}

static void add_rules(struct git_scope *scope, const char *folder, const char *name)
{
	AUTO_FREE char *path = path_join(folder, name);
	AUTO_FREE char *text = file_read(AT_FDCWD, path, RULES_MAX);

	if (text)
		gitignore_parse(&scope->rules, text);
}

static void add_excludes(struct git_scope *top)
{
	const char *home = getenv("HOME") ?: "/", *xdg = getenv("XDG_CONFIG_HOME");
	AUTO_FREE char *settings = path_join(home, xdg && *xdg ? xdg : ".config");
	AUTO_FREE char *own = git_find_folder(top->folder);
	AUTO_FREE char *common = git_find_common(own);
	AUTO_FREE char *local = path_join(common, "config");
	AUTO_GIT_CONFIG struct git_config config = { 0 };

	git_config_load_user(&config);
	git_config_load(&config, local);

	const char *named = git_config_get(&config, "core", "excludesfile");
	AUTO_FREE char *excludes = named ? git_config_path(top->folder, named) : NULL;

	add_rules(top, settings, excludes ?: "git/ignore");
	add_rules(top, common, "info/exclude");
}

/* The jar's version, if it has one of its own; tools put one into their cache. */
static void add_gitignore(const struct tree *workspace, struct git_scope *scope)
{
	const char *below = path_below(scope->folder, workspace->mount->path);
	AUTO_FREE char *path = xasprintf("%s/%s/.gitignore", tree_name(workspace), below ?: "");
	AUTO_CLOSE int fd =
		below ? fd_open_below(workspace->slot, path, O_RDONLY | O_NONBLOCK) : -1;
	AUTO_BUF struct buf text = { 0 };
	size_t before = scope->rules.len;

	if (fd < 0)
		add_rules(scope, scope->folder, ".gitignore");
	else if (fd_read_all(fd, RULES_MAX, &text) == 0)
		gitignore_parse(&scope->rules, buf_text(&text));
	scope->has_gitignore = scope->rules.len > before;
}

static bool is_ignored(const struct git_scope *scope, const char *path, bool is_folder)
{
	if (scope->ignored || streq(path_name(path), ".git"))
		return true;
	for (;; scope = scope->outer) {
		const struct gitignore_rule *rule =
			gitignore_match(&scope->rules, path_below(path, scope->folder), is_folder);

		if (rule || scope == scope->top)
			return rule && !rule->negated;
	}
}

/* Takes @folder, which is the first or lies directly in the last. */
static void enter(struct git_status *status, char *folder)
{
	struct git_scope *outer = status->scope, *scope = xcalloc(1, sizeof(*scope));

	*scope = (struct git_scope){ outer, outer ? outer->top : scope, folder,
				     outer && is_ignored(outer, folder, true) };
	status->scope = scope;
	if (scope->ignored)
		return;
	scope->is_repository = path_type(folder, ".git");
	if (scope->is_repository || !outer) {
		scope->top = scope;
		gitignore_parse(&scope->rules, GITIGNORE_CACHES);
	}
	if (scope->is_repository)
		add_excludes(scope);
	add_gitignore(status->workspace, scope);
}

static void go_to(struct git_status *status, const char *folder)
{
	const char *workspace = status->workspace->mount->path;

	if (!status->scope)
		enter(status, git_find_top(workspace) ?: xstrdup(workspace));
	while (!path_below(folder, status->scope->folder))
		leave(status);
	for (const char *rest; *(rest = path_below(folder, status->scope->folder));)
		enter(status, xstrndup(folder, strchrnul(rest, '/') - folder));
}

static bool is_tracked(struct git_scope *top, const char *path)
{
	if (top->is_repository && !top->has_index)
		git_index_open(&top->index, top->folder);
	top->has_index = true;
	return top->is_repository && git_index_has(&top->index, path_below(path, top->folder));
}

static bool is_news(struct git_status *status, const struct difference *file,
		    enum discards_extent extent)
{
	if (extent == DISCARDS_REPORTS)
		return false;

	bool all = extent == DISCARDS_ALL;
	AUTO_FREE char *path = path_join(status->workspace->mount->path, file->path);
	AUTO_FREE char *folder = path_parent(path);

	go_to(status, folder);
	if (file->kind != CHANGE_CREATED && is_tracked(status->scope->top, path))
		return true;
	if (is_ignored(status->scope, path, false))
		return false;
	if (all || status->scope->top->is_repository || status->scope->top->has_gitignore)
		return all || file->kind != CHANGE_DELETED;
	/* Nothing tells a new source from a build's output here. */
	return file->kind == CHANGE_MODIFIED ||
	       (file->kind == CHANGE_CREATED &&
		gitignore_match(&status->snapshots, file->path, false));
}

/*
 * What is thrown away
 */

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
	AUTO(git_status_clear) struct git_status status = { workspace };
	AUTO_FREE char *gone = NULL; /* the outermost of what is being deleted */
	const char *whole = NULL;    /* the last that the user named */

	gitignore_parse(&status.snapshots, GITIGNORE_SNAPSHOTS);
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
		else if (!mode && is_news(&status, change, extent))
			*LIST_ADD(discards) = (struct notice){ DISCARD_DELETION, xstrdup(path),
							       path_parent(gone) };
		else if ((S_ISREG(mode) || S_ISLNK(mode)) &&
			 (is_news(&status, change, extent) || is_report(workspace, change)))
			add_to_keep(discards, path);
	}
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
