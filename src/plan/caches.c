#include "plan/caches.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/sha256.h"
#include "base/text.h"
#include "config/config.h"
#include "plan/system.h"

#define STORE_NAME "belljar"
#define DIGEST_BYTES 8

/*
 * Names
 */

/* Such as "target-1a2b3c4d5e6f7a8b": the word is for people, and the digits tell paths apart. */
static char *name_for(const char *path)
{
	AUTO_BUF struct buf name = { 0 };
	uint8_t digest[SHA256_SIZE];

	for (const char *c = path_name(path); *c && name.len < 40; c++)
		buf_add_char(&name, isalnum((unsigned char)*c) ? *c : '_');
	buf_add_char(&name, '-');
	sha256(path, digest);
	for (size_t i = 0; i < DIGEST_BYTES; i++)
		buf_printf(&name, "%02x", digest[i]);
	return buf_take(&name);
}

/* Where the caller's variables put the store, or NULL. XDG counts a relative path as unset. */
static char *name_store(void)
{
	const char *named = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");

	if (named && *named == '/')
		return path_join(named, STORE_NAME);
	return home && *home == '/' ? path_join(home, ".cache/" STORE_NAME) : NULL;
}

int caches_find_shelf(struct plan *plan, struct error *error)
{
	AUTO_FREE char *store = name_store();
	AUTO_FREE char *real = store ? path_resolve(store, NULL) : NULL;
	AUTO_FREE char *owned = xasprintf("%u:%s", geteuid(), plan->workspace);
	AUTO_FREE char *name = name_for(owned);

	if (real) {
		plan->shelf = path_join(real, name);
		return 0;
	}
	if (store)
		error_set(error, errno, "cannot reach %s, where caches are stored", store);
	else
		error_set(error, 0, "HOME is not set, so caches have no place");
	return error_remedy(error, "set XDG_CACHE_HOME to a folder that you can write to");
}

/* How the user would name @cache: from the workspace, or with a ~. */
static char *cache_label(const struct plan *plan, const struct mount *cache)
{
	AUTO_FREE char *home = path_resolve(plan->home, NULL);
	const char *in_workspace = path_below(cache->path, plan->workspace);
	const char *in_home = path_below(cache->path, home ?: plan->home);

	if (in_workspace)
		return xstrdup(in_workspace);
	return in_home ? xasprintf("~/%s", in_home) : xstrdup(cache->path);
}

char *cache_tree(const struct plan *plan, const struct mount *cache)
{
	return xasprintf("%s%s/" CACHE_TREE, cache->text,
			 cache->tied ? strrchr(plan->folder, '-') : "");
}

struct strv cache_list_trees(const struct plan *plan, const struct mount *cache)
{
	AUTO_CLOSEDIR DIR *listing = fd_opendir(AT_FDCWD, plan->shelf);
	struct strv trees = { 0 };

	for (const struct dirent *entry; listing && (entry = fd_readdir(listing));)
		if (text_after(entry->d_name, path_name(cache->text)))
			strv_printf(&trees, "%s/%s/" CACHE_TREE, plan->shelf, entry->d_name);
	return trees;
}

bool caches_hold(const struct plan *plan, const char *path)
{
	FOR_EACH(mount, &plan->mounts) {
		AUTO_FREE char *tree = mount->kind == MOUNT_LASTING && text_after(path, mount->text)
					       ? cache_tree(plan, mount)
					       : NULL;

		if (tree && path_below(path, tree))
			return true;
	}
	return false;
}

const struct mount *caches_around(const struct plan *plan, const char *path)
{
	const struct mount *found = NULL;

	FOR_EACH(mount, &plan->mounts)
		if (mount->kind == MOUNT_LASTING &&
		    path_below(found ? found->path : path, mount->path))
			found = mount;
	return found;
}

const struct mount *caches_above(const struct plan *plan, const struct mount *mount)
{
	const struct mount *cache = caches_around(plan, mount->path);

	return cache == mount ? NULL : cache;
}

/*
 * The mounts
 */

/* Through a link it may lie elsewhere, which shows nothing of the host's either. */
static bool is_named_inside(const struct plan *plan, const char *path, const char *real)
{
	const char *rest = path_below(path, plan->workspace) ?: path_below(path, plan->home);

	return (rest && !strstr(rest, "..")) || path_below(real, plan->workspace) ||
	       path_below(real, plan->home);
}

static int check_place(const struct plan *plan, const char *path, const char *real,
		       struct error *error)
{
	AUTO_FREE char *home = path_resolve(plan->home, NULL);
	mode_t type = path_type("/", real);

	if (path_below(plan->workspace, real) || (home && path_below(home, real)))
		error_set(error, 0, "that would cover the whole %s",
			  path_below(plan->workspace, real) ? "workspace" : "home");
	else if (!is_named_inside(plan, path, real) ||
		 (system_is_shared(plan, real) && !strv_has(&plan->xdg_folders, real)))
		error_set(error, 0, "%s lies neither in the workspace nor in the home", real);
	else if (type && type != S_IFDIR)
		error_set(error, 0, "that is a file");
	else
		return 0;
	return error_remedy(error,
			    "name a folder of build products, such as target or ~/.cache/go-build");
}

static int add(struct plan *plan, const struct value *value, struct error *error)
{
	const char *in_home = streq(value->text, "~") ? "" : text_after(value->text, "~/");
	/* The jar's home is not always at the caller's path. */
	AUTO_FREE char *path = in_home ? path_join(plan->home, in_home + strspn(in_home, "/"))
				       : value_to_path(value, error);
	AUTO_FREE char *real = mounts_add_route(&plan->mounts, path);

	if (!real) {
		error_set(error, errno, "cannot reach %s", path);
		return error_remedy(error,
				    "check the path, and your rights to the folders on the way");
	}
	if (check_place(plan, path, real, error) < 0)
		return -1;
	if (!plan->shelf && caches_find_shelf(plan, error) < 0)
		return -1;

	struct mount *cache =
		mounts_add(&plan->mounts, MOUNT_LASTING, RANK_USER, real, "the cache setting");
	AUTO_FREE char *label = cache_label(plan, cache);
	AUTO_FREE char *name = name_for(label);

	cache->text = path_join(plan->shelf, name);
	return 0;
}

int caches_add(struct plan *plan, struct error *error)
{
	FOR_EACH(value, &plan->settings->cache)
		if (add(plan, value, error) < 0)
			return value_blame(value, "cache", error);
	return 0;
}

static int check_rivals(const struct plan *plan, const struct mount *cache, struct error *error)
{
	AUTO_FREE char *label = cache_label(plan, cache);
	AUTO_FREE char *word = text_shell_word(label);

	FOR_EACH(mount, &plan->mounts) {
		if (mount->rank != RANK_USER || !streq(mount->path, cache->path) ||
		    (mount->kind != MOUNT_READ && mount->kind != MOUNT_WRITE))
			continue;
		error_set(error, 0, "cache and %s both name %s", mount_kind_name(mount->kind),
			  word);
		return error_remedy(
			error,
			"drop one; an empty value, as in --cache '', clears the list so far");
	}
	FOR_EACH(glob, &plan->keep) {
		if (!path_below(*glob, label))
			continue;
		error_set(error, 0, "keep %s lies in the cache %s, from which nothing is copied",
			  *glob, word);
		return error_remedy(error,
				    "name the folder of those files with write, in place of keep");
	}
	return 0;
}

/* The host's build products, such as the command's program, must not show through. */
static bool is_covered(const struct plan *plan, const struct mount *mount)
{
	const struct mount *cache = caches_above(plan, mount);

	if (!cache || mount->kind == MOUNT_LASTING)
		return cache;
	return mount->rank <= RANK_TOOL && mount->kind != MOUNT_FILE &&
	       path_below(cache->path, plan->workspace);
}

/* GitLab saves only what lies in the checkout. There it must not be copied with the workspace. */
static void hide_store(struct plan *plan)
{
	AUTO_FREE char *store = name_store();
	AUTO_FREE char *real =
		store && (plan->shelf || path_type("/", store)) ? path_resolve(store, NULL) : NULL;
	const struct mount *holder = real ? mounts_holder(&plan->mounts, real) : NULL;

	if (holder && (holder->kind == MOUNT_THROWAWAY || path_below(real, plan->workspace)))
		mounts_add(&plan->mounts, MOUNT_HIDE, RANK_JAR, real, "the store of caches");
}

int caches_settle(struct plan *plan, struct error *error)
{
	struct mounts *mounts = &plan->mounts;

	hide_store(plan);
	if (!plan->shelf)
		return 0;
	FOR_EACH(mount, mounts)
		if (mount->kind == MOUNT_LASTING && check_rivals(plan, mount, error) < 0)
			return -1;
	for (size_t i = mounts->len; i-- > 0;)
		if (is_covered(plan, &mounts->items[i]))
			mounts_remove(mounts, &mounts->items[i]);
	return 0;
}
