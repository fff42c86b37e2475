#include "plan/git/status.h"

#include <fcntl.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/git/git.h"
#include "plan/git/gitignore.h"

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
static void add_gitignore(const struct git_status *status, struct git_scope *scope)
{
	const char *below = status->own ? path_below(scope->folder, status->workspace) : NULL;
	AUTO_FREE char *path = below ? xasprintf("%s/%s/.gitignore", status->own, below) : NULL;
	AUTO_CLOSE int fd = path ? fd_open_below(status->slot, path, O_RDONLY | O_NONBLOCK) : -1;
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
	add_gitignore(status, scope);
}

static void go_to(struct git_status *status, const char *folder)
{
	while (!path_below(folder, status->scope->folder))
		leave(status);
	for (const char *rest; *(rest = path_below(folder, status->scope->folder));)
		enter(status, xstrndup(folder, strchrnul(rest, '/') - folder));
}

static bool is_tracked(struct git_scope *top, const char *path, bool is_folder)
{
	const char *rest = path_below(path, top->folder);

	if (!top->is_repository)
		return false;
	if (!top->has_index)
		git_index_open(&top->index, top->folder);
	top->has_index = true;
	return is_folder ? git_index_has_below(&top->index, rest)
			 : git_index_has(&top->index, rest);
}

/* A repository that ignores the whole workspace, as one of a home's dot files does, has no say. */
static void enter_workspace(struct git_status *status)
{
	const char *workspace = status->workspace;

	enter(status, git_find_top(workspace) ?: xstrdup(workspace));
	go_to(status, workspace);
	if (!status->scope->ignored || is_tracked(status->scope->top, workspace, true))
		return;
	git_status_clear(status);
	enter(status, xstrdup(workspace));
}

static void go_beside(struct git_status *status, const char *path)
{
	AUTO_FREE char *folder = path_parent(path);

	if (!status->scope)
		enter_workspace(status);
	go_to(status, folder);
}

bool git_status_ignores(struct git_status *status, const char *path, bool is_folder)
{
	go_beside(status, path);
	return is_ignored(status->scope, path, is_folder);
}

bool git_status_tracks(struct git_status *status, const char *path, bool is_folder)
{
	go_beside(status, path);
	return is_tracked(status->scope->top, path, is_folder);
}

bool git_status_heeds(struct git_status *status, const char *path, bool is_folder)
{
	return !git_status_ignores(status, path, is_folder) ||
	       git_status_tracks(status, path, is_folder);
}

bool git_status_has_rules(const struct git_status *status)
{
	return status->scope->top->is_repository || status->scope->top->has_gitignore;
}
