#include "plan/git/guard.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <time.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "config/config.h"
#include "plan/secrets/scan.h"

enum role {
	ROLE_COMMANDS, /* a hook, or belljar.ini */
	ROLE_HOOKS,    /* their folder */
	ROLE_CONFIG,
	ROLE_GITDIR,	/* a .git that is a file; the repository that it names is judged itself */
	ROLE_COMMONDIR, /* names the folder that holds the config and the hooks */
};

struct guarded_file {
	char *path; /* real but for its last name */
	enum role role;
};

struct guarded_files {
	struct guarded_file *items;
	size_t len;
};

/* What git and package managers put in a new repository. None names a program or a config. */
/* clang-format off */
static const char *const harmless_keys[] = {
	"core.repositoryformatversion", "core.filemode", "core.bare", "core.logallrefupdates",
	"core.symlinks", "core.ignorecase", "core.autocrlf", "core.worktree",
	"core.sparsecheckout*", "index.*", "extensions.*", "advice.*", "user.name", "user.email",
	"branch.*", "remote.url", "remote.fetch", "remote.tagopt", "remote.mirror",
	"remote.promisor", "remote.partialclonefilter", "submodule.url", "submodule.active",
	"remote.pushurl", "core.checkstat", "core.compression", "core.eol", "core.longpaths",
	"core.precomposeunicode", "core.quotepath", "core.safecrlf", "core.sharedrepository",
	"core.untrackedcache", "commit.gpgsign", "tag.gpgsign", "gc.auto", "gc.autodetach",
	"maintenance.auto", "init.defaultbranch", "fetch.prune", "pull.ff", "pull.rebase",
	"push.default", "color.*", "lfs.repositoryformatversion", "receive.denynonfastforwards",
};
/* clang-format on */

static void files_clear(struct guarded_files *files)
{
	FOR_EACH(file, files)
		free(file->path);
	free(files->items);
}

static bool is_config_name(const char *name)
{
	return streq(name, CONFIG_NAME) || streq(name, CONFIG_DOT_NAME);
}

bool guard_is_mark(const char *name)
{
	return streq(name, ".git") || streq(name, "HEAD") || is_config_name(name);
}

static bool lies_in_write(const struct plan *plan, const char *path)
{
	/* A `write` of a folder around the workspace does not reach into it. */
	const char *limit = path_below(path, plan->workspace) ? plan->workspace : "/";

	FOR_EACH(granted, &plan->guard.granted)
		if (path_below(path, *granted) && path_below(*granted, limit))
			return true;
	return false;
}

/* Adds the entry, and what it leads to if it is a link. Returns false if a `write` names it. */
static bool add(struct guarded_files *files, const struct plan *plan, const char *base,
		const char *name, enum role role)
{
	AUTO_FREE char *named = path_join(base, name);
	AUTO_FREE char *parent = path_parent(named);
	AUTO_FREE char *folder = path_resolve(parent, NULL);
	AUTO_FREE char *path = folder ? path_join(folder, path_name(named)) : NULL;
	AUTO_FREE char *real = path ? path_resolve(path, NULL) : NULL;

	if (real && strv_has(&plan->guard.granted, real))
		return false;
	if (real && !streq(real, path) && lies_in_write(plan, real))
		*LIST_ADD(files) = (struct guarded_file){ TAKE(real), role };
	if (path && lies_in_write(plan, path))
		*LIST_ADD(files) = (struct guarded_file){ TAKE(path), role };
	return true;
}

static void add_hooks(struct guarded_files *files, const struct plan *plan, const char *folder,
		      struct error *error)
{
	AUTO_STRV struct strv hooks = { 0 };

	if (add(files, plan, "/", folder, ROLE_HOOKS))
		scan_glob(folder, "*", &hooks, error);
	FOR_EACH(hook, &hooks)
		if (!strchr(path_name(*hook), '.'))
			add(files, plan, "/", *hook, ROLE_COMMANDS);
}

static void add_moved_hooks(struct guarded_files *files, const struct plan *plan,
			    const struct repository *repository, const struct git_config *config,
			    struct error *error)
{
	FOR_EACH(entry, config) {
		if (!git_entry_is(entry, "core", "hookspath") || !entry->value)
			continue;

		AUTO_FREE char *moved =
			git_config_path(repository->top ?: repository->folder, entry->value);
		/* husky's hooks in .husky/_ run those of the same name in .husky. */
		AUTO_FREE char *above = streq(path_name(moved), "_") ? path_parent(moved) : NULL;

		if (above)
			add_hooks(files, plan, above, error);
		add_hooks(files, plan, moved, error);
	}
}

static void add_repository(struct guarded_files *files, const struct plan *plan,
			   const struct repository *repository, struct error *error)
{
	AUTO_FREE char *hooks = path_join(repository->folder, "hooks");

	FOR_EACH(path, &repository->configs)
		add(files, plan, "/", *path, ROLE_CONFIG);
	add(files, plan, repository->folder, "commondir", ROLE_COMMONDIR);
	add_hooks(files, plan, hooks, error);
	add_moved_hooks(files, plan, repository, &repository->config, error);
}

static struct guarded_files find_guarded(const struct plan *plan, const struct strv *marks,
					 const struct repositories *repositories,
					 struct error *error)
{
	AUTO_GIT_CONFIG struct git_config user_config = { 0 };
	struct guarded_files files = { 0 };

	FOR_EACH(mark, marks) {
		if (is_config_name(path_name(*mark)))
			add(&files, plan, "/", *mark, ROLE_COMMANDS);
		else if (streq(path_name(*mark), ".git") && path_type("/", *mark) == S_IFREG)
			add(&files, plan, "/", *mark, ROLE_GITDIR);
	}
	if (plan->settings->file)
		add(&files, plan, "/", plan->settings->file, ROLE_COMMANDS);
	if (repositories->len)
		git_config_load_user(&user_config);
	FOR_EACH(repository, repositories) {
		add_repository(&files, plan, repository, error);
		add_moved_hooks(&files, plan, repository, &user_config, error);
	}
	return files;
}

static bool is_guarded_file(const struct repositories *repositories, const char *path)
{
	FOR_EACH(repository, repositories) {
		const char *rest = path_below(path, repository->folder);

		if (strv_has(&repository->configs, path) || (rest && text_after(rest, "hooks/")))
			return true;
	}
	return is_config_name(path_name(path));
}

void guard_grant(struct plan *plan, const struct repositories *repositories)
{
	struct mounts *mounts = &plan->mounts;

	for (size_t i = mounts->len; i-- > 0;) {
		struct mount *mount = &mounts->items[i];

		if (mount->kind != MOUNT_WRITE)
			continue;
		strv_add(&plan->guard.granted, mount->path);

		AUTO_FREE char *folder = path_parent(mount->path);
		const struct mount *around = mounts_holder(mounts, folder);

		/* git replaces a file to change it, which a mount forbids. Nor is it a folder. */
		if (around && around->kind == MOUNT_WRITE &&
		    is_guarded_file(repositories, mount->path))
			mounts_remove(mounts, mount);
	}
}

/*
 * What an entry is known by, or NULL if there is none. It stays the same when the user saves the
 * file or the command moves its folder, and differs in a folder that has taken that one's place.
 */
static char *identify(const char *path)
{
	AUTO_FREE char *folder = path_parent(path);
	AUTO_FREE char *target = fd_readlink(AT_FDCWD, path);
	struct stat st;

	if (lstat(path, &st) < 0 || stat(folder, &st) < 0)
		return NULL;
	return xasprintf("%ju:%ju/%s/%s", (uintmax_t)st.st_dev, (uintmax_t)st.st_ino,
			 path_name(path), target ?: "");
}

static bool holds_grant(const struct plan *plan, const char *folder)
{
	FOR_EACH(granted, &plan->guard.granted)
		if (path_below(*granted, folder))
			return true;
	return false;
}

static void protect(struct plan *plan, const char *path, struct error *error)
{
	const struct mount *holder = mounts_holder(&plan->mounts, path);
	struct stat st;

	if (lstat(path, &st) < 0) {
		scan_fail(path, error);
		return;
	}
	/* The hooks in it are protected one by one. */
	if (S_ISDIR(st.st_mode) && holds_grant(plan, path))
		return;

	char *identity = identify(path);

	if (identity)
		strv_take(&plan->guard.known, identity);
	else
		scan_fail(path, error);
	if (!S_ISLNK(st.st_mode) && holder && holder->kind == MOUNT_WRITE &&
	    !overrides_find(&plan->overrides, path) &&
	    !mounts_add_host(&plan->mounts, MOUNT_READ, RANK_JAR, path,
			     "decides what runs outside the jar"))
		scan_fail(path, error);
}

void guard_clear(struct guard *guard)
{
	free(guard->git_config);
	strv_clear(&guard->granted);
	strv_clear(&guard->known);
}

void guard_protect(struct plan *plan, const struct strv *marks,
		   const struct repositories *repositories, struct error *error)
{
	if (!plan->guard.granted.len)
		return;

	AUTO(files_clear)
	struct guarded_files files = find_guarded(plan, marks, repositories, error);

	/* Some file systems note times in steps of two seconds. */
	plan->guard.since = time(NULL) - 2;
	FOR_EACH(file, &files) {
		protect(plan, file->path, error);
		if (file->role == ROLE_CONFIG && !plan->guard.git_config &&
		    path_type("/", file->path))
			plan->guard.git_config = xstrdup(file->path);
	}
}

static bool is_harmless_entry(const struct git_entry *entry)
{
	AUTO_FREE char *name = xasprintf("%s.%s", entry->section, entry->key);

	for (size_t i = 0; i < ARRAY_SIZE(harmless_keys); i++)
		if (fnmatch(harmless_keys[i], name, 0) == 0)
			return true;
	return false;
}

static bool is_harmless(const struct guarded_file *file, mode_t mode)
{
	if (file->role == ROLE_COMMANDS || S_ISLNK(mode))
		return S_ISDIR(mode);
	if (file->role == ROLE_HOOKS || file->role == ROLE_GITDIR || S_ISDIR(mode))
		return true;

	AUTO_FREE char *text = file_read(AT_FDCWD, file->path, GIT_CONFIG_MAX);
	AUTO_GIT_CONFIG struct git_config config = { 0 };

	if (text && file->role == ROLE_COMMONDIR)
		return streq(text, "../..\n") && strstr(file->path, "/worktrees/");
	if (!text || !git_config_parse(&config, text))
		return false;
	FOR_EACH(entry, &config)
		if (!is_harmless_entry(entry))
			return false;
	return true;
}

static bool is_known(const struct plan *plan, const char *path)
{
	AUTO_FREE char *identity = identify(path);

	return identity && strv_has(&plan->guard.known, identity);
}

/* A new worktree or clone brings the project's own belljar.ini along. */
static bool is_copy_of_config(const struct plan *plan, const char *path)
{
	const char *file = plan->settings->file;

	if (!file || !is_config_name(path_name(path)) || !is_known(plan, file))
		return false;

	AUTO_FREE char *own = file_read(AT_FDCWD, file, CONFIG_SIZE_MAX);
	AUTO_FREE char *text = file_read(AT_FDCWD, path, CONFIG_SIZE_MAX);

	return own && text && streq(own, text);
}

static bool is_new(const struct plan *plan, const struct guarded_file *file)
{
	AUTO_FREE char *folder = path_parent(file->path);
	struct stat st;

	/* A folder that is known was read-only, so what is new in it is the user's. */
	return lstat(file->path, &st) == 0 && st.st_ctime >= plan->guard.since &&
	       !is_known(plan, file->path) && !is_known(plan, folder) &&
	       !is_harmless(file, st.st_mode) &&
	       !(S_ISREG(st.st_mode) && is_copy_of_config(plan, file->path));
}

static void notice(void *marks, const char *folder, const char *name)
{
	if (guard_is_mark(name))
		strv_take(marks, path_join(folder, name));
}

bool guard_is_needed(const struct plan *plan)
{
	/* A trial has a `write` in its settings, but no such mount. */
	FOR_EACH(mount, &plan->mounts)
		if (mount->kind == MOUNT_WRITE && plan->guard.since)
			return true;
	return false;
}

int guard_find_new(const struct plan *plan, struct strv *paths, struct error *error)
{
	AUTO_STRV struct strv marks = { 0 };
	AUTO_REPOSITORIES struct repositories repositories = { 0 };

	if (!guard_is_needed(plan))
		return 0;

	scan_workspace(&(struct scan){ error, notice, &marks }, plan->workspace, plan->cwd);
	repositories_find(&repositories, &marks, error);

	AUTO(files_clear)
	struct guarded_files files = find_guarded(plan, &marks, &repositories, error);

	FOR_EACH(file, &files)
		if (is_new(plan, file) && !strv_has(paths, file->path))
			strv_add(paths, file->path);
	return error->what ? -1 : 0;
}
