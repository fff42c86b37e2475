#include "jar/host/tree/git-status.h"

#include <fcntl.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/git/git-config.h"
#include "plan/git/git-index.h"
#include "plan/git/git.h"

#define RULES_MAX (128 << 10)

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

static void leave(struct git_status *status)
{
	AUTO_FREE struct git_scope *scope = status->scope;

	status->scope = scope->outer;
	gitignore_clear(&scope->rules);
	git_index_clear(&scope->index);
	free(scope->folder);
}

void git_status_clear(struct git_status *status)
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
	AUTO_FREE char *path = xasprintf(JAR_TREE "/%s/.gitignore", below ?: "");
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
		gitignore_add_caches(&scope->rules);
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

bool git_status_shows(struct git_status *status, const struct difference *file, bool all)
{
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
	if (!status->snapshots.len)
		gitignore_add_snapshots(&status->snapshots);
	return file->kind == CHANGE_MODIFIED ||
	       (file->kind == CHANGE_CREATED &&
		gitignore_match(&status->snapshots, file->path, false));
}
