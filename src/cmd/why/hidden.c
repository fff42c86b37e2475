/*
 * The paths that the jar hides. Each suspect is hidden entirely and holds no store of credentials,
 * so it can be shown, and suggested, as it is. A folder that is not like that gives its entries.
 */
#include "cmd/why/suspects.h"

#include <fcntl.h>
#include <fts.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/plan.h"
#include "plan/system.h"

/* What a trial must copy into memory is tried only up to this size. */
#define HIDDEN_COPY_MAX (128U << 20)
/* The filter seal has no overlay, and copies all such paths for each trial. */
#define FILTER_COPY_MAX (2U << 20)
/* Each path in a trial costs a mount and a descriptor. */
#define WIDTH_MAX 4096
#define ENTRY_COST 4096 /* bytes of memory for a file, beside its content */

enum path_use {
	PATH_USELESS, /* shown already, forbidden, or nothing that a trial can show */
	PATH_MIXED,   /* a folder that holds something shown or forbidden */
	PATH_LARGE,
	PATH_HIDDEN,
};

/* The home, /tmp and their like are shared; here only those outside the home count. */
static bool is_shared_by_all(const char *real)
{
	return system_is_shared(&(struct plan){ 0 }, real);
}

static bool tree_exceeds(const char *real, uint64_t limit)
{
	FTS *walk = fts_open((char *[]){ (char *)real, NULL },
			     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
	uint64_t size = 0;

	if (!walk)
		return true;
	for (const FTSENT *entry; size <= limit && (entry = fts_read(walk));)
		size += ENTRY_COST + (entry->fts_info == FTS_F ? entry->fts_statp->st_size : 0);
	fts_close(walk);
	return size > limit;
}

/* A folder of the caller's own gets an overlay, whose cost does not grow with its size. */
static bool is_large(const struct caller *caller, const char *real, const struct stat *st)
{
	if (S_ISREG(st->st_mode))
		return st->st_size > HIDDEN_COPY_MAX;
	return (st->st_uid != caller->uid || st->st_gid != caller->gid) &&
	       tree_exceeds(real, HIDDEN_COPY_MAX);
}

static bool holds_known_path(const struct suspects *suspects, const char *real)
{
	FOR_EACH(store, &suspects->stores)
		if (path_below(*store, real))
			return true;
	FOR_EACH(mount, &suspects->plan->mounts)
		if (mount->kind != MOUNT_FILE ? path_below(mount->path, real) != NULL
					      : *(path_below(mount->path, real) ?: ""))
			return true;
	return false;
}

bool hidden_is_store(const struct suspects *suspects, const char *real)
{
	FOR_EACH(store, &suspects->stores)
		if (path_below(real, *store))
			return true;
	return false;
}

static enum path_use judge(const struct suspects *suspects, const char *path)
{
	AUTO_FREE char *real = path_resolve(path, NULL);
	struct stat st;

	if (!real || stat(real, &st) < 0 || !(S_ISDIR(st.st_mode) || S_ISREG(st.st_mode)) ||
	    access(real, S_ISDIR(st.st_mode) ? R_OK | X_OK : R_OK) < 0 || is_shared_by_all(real) ||
	    hidden_is_store(suspects, real))
		return PATH_USELESS;

	const struct mount *holder = mounts_holder(&suspects->plan->mounts, real);

	/* A link is missing even if what it leads to is there, as with dotfiles in /nix/store. */
	if (holder && mount_shows_host(holder) &&
	    (holder->kind != MOUNT_READ || streq(path, real) || system_holds(path)))
		return PATH_USELESS;
	if (holds_known_path(suspects, real))
		return S_ISDIR(st.st_mode) ? PATH_MIXED : PATH_USELESS;
	return is_large(&suspects->plan->caller, real, &st) ? PATH_LARGE : PATH_HIDDEN;
}

static size_t add_path(struct suspects *suspects, const char *path)
{
	size_t id = suspects_add(suspects, SUSPECT_WRITE, path);

	suspects->items[id].in_place =
		suspects->plan->seal == SEAL_FILTER && tree_exceeds(path, FILTER_COPY_MAX);
	return id;
}

/* Appends the path of each entry, sorted. */
static void list(const char *folder, struct strv *paths)
{
	AUTO_CLOSEDIR DIR *dir = fd_opendir(AT_FDCWD, folder);

	for (const struct dirent *entry; dir && (entry = fd_readdir(dir));)
		strv_take(paths, path_join(folder, entry->d_name));
	strv_sort(paths);
}

static void note_untried(struct suspects *suspects, const char *path)
{
	if (!strv_has(&suspects->untried, path))
		strv_add(&suspects->untried, path);
}

/* What has been found, and the folders that are still to be listed. */
struct hidden_walk {
	struct suspects *suspects;
	struct ids *ids;
	struct strv folders;
};

static void consider(struct hidden_walk *walk, const char *path)
{
	enum path_use use = judge(walk->suspects, path);

	if (use == PATH_HIDDEN)
		ids_add(walk->ids, add_path(walk->suspects, path));
	else if (use == PATH_LARGE)
		note_untried(walk->suspects, path);
	else if (use == PATH_MIXED && !strv_has(&walk->folders, path))
		strv_add(&walk->folders, path);
}

/* A link that leads back up would be followed for ever. */
static bool leads_back(const char *path)
{
	AUTO_FREE char *real = path_resolve(path, NULL);
	AUTO_FREE char *above = xstrdup(path);

	while (real && !streq(above, "/")) {
		AUTO_FREE char *below = above;

		above = path_parent(below);

		AUTO_FREE char *real_above = path_resolve(above, NULL);

		if (real_above && path_below(real_above, real))
			return true;
	}
	return false;
}

/* Where there are too many, plain files give way: tools keep theirs in folders and dot files. */
static void consider_entries(struct hidden_walk *walk, const char *folder)
{
	AUTO_STRV struct strv paths = { 0 };
	/* Half is left for the folders to come. */
	size_t room = (walk->suspects->width - walk->ids->len) / 2;
	size_t limit = walk->ids->len + room;

	list(folder, &paths);

	bool crowded = paths.len > room;

	if (crowded)
		note_untried(walk->suspects, folder);
	FOR_EACH(path, &paths)
		if (walk->ids->len < limit &&
		    (!crowded || *path_name(*path) == '.' || path_type("/", *path) == S_IFDIR))
			consider(walk, *path);
}

static bool is_covered(const struct hidden_walk *walk, const char *path)
{
	FOR_EACH(id, walk->ids)
		if (path_below(path, walk->suspects->items[*id].text))
			return true;
	return false;
}

/* Takes the absolute paths in a text such as "/a:/b", "--data=/a" or "cat /a". */
static void find_paths(const char *text, struct strv *paths)
{
	for (const char *c = text; *c; c += *c != '\0') {
		AUTO_FREE char *word = xstrndup(c, strcspn(c, ":=,; \t\n'\""));

		c += strlen(word);
		if (*word == '/' && !strstr(word, "/.."))
			strv_take(paths, path_join("/", word));
	}
	if (*text == '/' && !strstr(text, "/.."))
		strv_take(paths, path_join("/", text));
}

static void find_link_targets(const char *folder, struct strv *paths)
{
	AUTO_STRV struct strv entries = { 0 };

	list(folder, &entries);
	FOR_EACH(entry, &entries) {
		AUTO_FREE char *target = fd_readlink(AT_FDCWD, *entry);
		char *real = target ? path_resolve(*entry, NULL) : NULL;

		if (real)
			strv_take(paths, real);
	}
}

static void find_named(const struct plan *plan, struct strv *paths)
{
	for (char **entry = environ; entry && *entry; entry++) {
		AUTO_FREE char *name = xstrndup(*entry, strcspn(*entry, "="));

		/* The shell's notes on itself name places that have nothing to do with the run. */
		if (!variable_looks_secret(name) && !streq(name, "OLDPWD") &&
		    !streq(name, "MAIL") && !streq(name, "TMPDIR") && !streq(name, "HOME") &&
		    !streq(name, "_"))
			find_paths(getenv(name) ?: "", paths);
	}
	FOR_EACH(variable, &plan->env)
		if (!variable_looks_secret(variable->name) && !streq(variable->name, "HOME"))
			find_paths(variable->value, paths);
	FOR_EACH(word, &plan->argv)
		find_paths(*word, paths);
	find_link_targets(plan->workspace, paths);
	strv_sort(paths);
}

static void walk_folders(struct hidden_walk *walk, size_t from)
{
	for (size_t i = from; i < walk->folders.len; i++)
		if (!leads_back(walk->folders.items[i]))
			consider_entries(walk, walk->folders.items[i]);
}

static size_t choose_width(void)
{
	struct rlimit files = { 0 };

	getrlimit(RLIMIT_NOFILE, &files);
	return MIN(files.rlim_max / 4, WIDTH_MAX);
}

void hidden_gather(struct suspects *suspects, struct ids *ids)
{
	const struct plan *plan = suspects->plan;
	struct hidden_walk walk = { suspects, ids };
	AUTO_STRV struct strv named = { 0 };

	suspects->width = choose_width();
	find_named(plan, &named);
	stores_list(plan, &named, &suspects->stores);
	if (plan->host_home &&
	    (!is_shared_by_all(plan->host_home) || streq(plan->host_home, "/root")))
		strv_add(&walk.folders, plan->host_home);
	walk_folders(&walk, 0);

	FOR_EACH(path, &named) {
		size_t listed = walk.folders.len;

		/* Under /run lie sockets and tokens, and no fixture. */
		if (ids->len < suspects->width && !is_covered(&walk, *path) &&
		    !path_below(*path, "/run") && !path_below(*path, "/var/run"))
			consider(&walk, *path);
		walk_folders(&walk, listed);
	}
	strv_clear(&walk.folders);
}

void hidden_add_withheld(struct suspects *suspects, bool whole, struct ids *ids)
{
	size_t limit = ids->len + suspects->width / 8;

	FOR_EACH(entry, &suspects->plan->withheld) {
		struct stat st;

		if (entry->whole != whole || stat(entry->path, &st) < 0 ||
		    access(entry->path, R_OK) < 0 || S_ISFIFO(st.st_mode))
			continue;
		if (ids->len == limit || is_large(&suspects->plan->caller, entry->path, &st))
			note_untried(suspects, entry->path);
		else
			ids_add(ids, suspects_add(suspects, SUSPECT_READ, entry->path));
	}
}

static bool is_suspected(const struct suspects *suspects, const char *path)
{
	FOR_EACH(suspect, suspects)
		if (suspect->kind == SUSPECT_WRITE && path_below(path, suspect->text))
			return true;
	return false;
}

/* Whether the jar shows it read-only, where the caller could write. /etc holds root's secrets. */
static bool is_closed_to_writes(const struct suspects *suspects, const char *path)
{
	AUTO_FREE char *real = path_resolve(path, NULL);
	const struct mount *holder = real ? mounts_holder(&suspects->plan->mounts, real) : NULL;

	return holder && holder->kind == MOUNT_READ && holder->rank != RANK_USER &&
	       access(real, W_OK) == 0 && !is_shared_by_all(real) && !path_below(real, "/etc") &&
	       !system_is_kernel_path(real) && !holds_known_path(suspects, real) &&
	       !tree_exceeds(real, HIDDEN_COPY_MAX);
}

/* The topmost hidden folder above @path that is small enough to copy, or NULL. */
static char *folder_around(const struct suspects *suspects, const char *path)
{
	char *top = NULL;

	for (;;) {
		AUTO_FREE char *above = path_parent(top ?: path);

		if (judge(suspects, above) != PATH_HIDDEN || tree_exceeds(above, HIDDEN_COPY_MAX))
			return top;
		free(top);
		top = TAKE(above);
	}
}

void hidden_add_asked(struct suspects *suspects, const char *path, bool writes, struct ids *paths,
		      struct ids *folders)
{
	if (paths->len >= suspects->width / 8 || is_suspected(suspects, path))
		return;

	enum path_use use = judge(suspects, path);

	if (use == PATH_LARGE)
		note_untried(suspects, path);
	if (use != PATH_HIDDEN && !(writes && is_closed_to_writes(suspects, path)))
		return;
	ids_add(paths, add_path(suspects, path));

	AUTO_FREE char *folder = folder_around(suspects, path);

	if (folder)
		ids_add(folders, add_path(suspects, folder));
}

/* Half a package may well get one test through, and is still the wrong advice. */
static bool is_package(const char *path)
{
	return path_type(path, "__init__.py") ||
	       (strstr(path, "/node_modules/") && path_type(path, "package.json"));
}

void hidden_split(struct suspects *suspects, size_t id, struct ids *parts)
{
	AUTO_STRV struct strv paths = { 0 };

	if (suspects->items[id].kind == SUSPECT_WRITE && !is_package(suspects->items[id].text))
		list(suspects->items[id].text, &paths);
	if (paths.len > suspects->width)
		return;
	FOR_EACH(path, &paths)
		if (judge(suspects, *path) == PATH_HIDDEN && !leads_back(*path))
			ids_add(parts, add_path(suspects, *path));
}
