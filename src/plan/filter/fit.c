#include "plan/filter/fit.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "config/config.h"
#include "plan/caches.h"
#include "plan/git/repositories.h"
#include "plan/system.h"
#include "plan/tools/toolchain.h"

/* A tool's fresh folder stands for one with credentials, even where it takes no mount. */
static bool protects(const struct mount *mount)
{
	if (mount->kind >= MOUNT_FOLDER)
		return mount->kind == MOUNT_FOLDER && mount->rank == RANK_TOOL;
	return mount->kind != MOUNT_WRITE && (mount->kind != MOUNT_READ || mount->rank > RANK_TOOL);
}

/*
 * Landlock grants a folder with all that it holds. So a folder can be writable in place only if
 * nothing below it has to be kept from the command.
 */
static bool holds_protected(const struct plan *plan, const char *folder)
{
	if (plan->host_home && !streq(plan->host_home, folder) &&
	    path_below(plan->host_home, folder) && !mounts_show(&plan->mounts, plan->host_home))
		return true;
	FOR_EACH(mount, &plan->mounts) {
		const char *rest = path_below(mount->path, folder);

		if (rest && *rest && protects(mount))
			return true;
	}
	FOR_EACH(override, &plan->overrides)
		if (path_below(override->path, folder))
			return true;
	return false;
}

/* The plan has no cover in a scratch folder, as a fresh one would need none. */
static bool holds_hidden(const struct plan *plan, const char *scratch)
{
	FOR_EACH(value, &plan->settings->hide) {
		AUTO_ERROR struct error error = { 0 };
		AUTO_FREE char *path = value_to_path(value, &error);
		AUTO_FREE char *real = path ? realpath(path, NULL) : NULL;

		if (real && (path_below(real, scratch) || path_below(scratch, real)))
			return true;
	}
	return false;
}

/* Suites write to these by name, so they are the host's unless that would open too much. */
static bool may_share(const struct plan *plan, const struct mount *mount)
{
	return mount->rank == RANK_JAR &&
	       (streq(mount->path, "/tmp") || streq(mount->path, "/dev/shm")) &&
	       !(plan->host_home && streq(plan->host_home, mount->path)) &&
	       !(plan->settings->file && path_below(plan->settings->file, mount->path)) &&
	       !holds_protected(plan, mount->path) && !holds_hidden(plan, mount->path);
}

static const struct mount *find_copy_around(const struct plan *plan, const struct mount *mount)
{
	AUTO_FREE char *parent = path_parent(mount->path);
	const struct mount *holder = mounts_holder(&plan->mounts, parent);

	if (!holder || !holder->moves)
		return NULL;
	return mount_shows_host(holder) || plan_is_workspace(plan, holder) ? holder : NULL;
}

/*
 * git would take a link in its place for a change, and commit that. A folder that the user names
 * stays a link: it may be large, or hold sockets.
 */
static bool must_copy_to_read(const struct plan *plan, const struct mount *mount)
{
	const struct mount *copy = find_copy_around(plan, mount);

	return copy && copy->kind != MOUNT_CACHE && mount_shows_host(copy) &&
	       (S_ISREG(mount->mode) || (S_ISDIR(mount->mode) && mount->rank == RANK_JAR));
}

/* Without capabilities, root cannot write to another user's files either. */
static bool must_copy(const struct plan *plan, const struct mount *mount)
{
	if (system_is_kernel_path(mount->path) || !(S_ISDIR(mount->mode) || S_ISREG(mount->mode)))
		return false;
	/* There it would be a link, which `rm -r` or a rename replaces without a word. */
	if (find_copy_around(plan, mount))
		return true;
	return (plan->caller.uid == 0 && mount->uid != 0 && !(mount->mode & S_IWOTH)) ||
	       holds_protected(plan, mount->path);
}

/*
 * These write the workspace's path into their products, and do not build again when it changes. And
 * what else the plan has in a cache is laid out there for one run.
 */
static bool is_tied(const struct plan *plan, const struct mount *cache)
{
	static const char *const manifests[] = { "Cargo.toml", "CMakeLists.txt", "meson.build" };
	AUTO_FREE char *folder = path_parent(cache->path);

	FOR_EACH(mount, &plan->mounts)
		if (mount != cache && path_below(mount->path, cache->path) &&
		    mount->kind != MOUNT_FILE && mount->kind != MOUNT_FOLDER)
			return true;
	for (; *folder && path_below(folder, plan->workspace); *strrchr(folder, '/') = '\0')
		for (size_t i = 0; i < ARRAY_SIZE(manifests); i++)
			if (path_type(folder, manifests[i]))
				return true;
	return false;
}

/* A trial must add nothing to a cache, and there is no overlay to put over it. */
static int fit_caches(struct plan *plan, struct error *error)
{
	FOR_EACH(mount, &plan->mounts) {
		if (mount->kind != MOUNT_LASTING)
			continue;

		AUTO_FREE char *parent = path_parent(mount->path);
		const struct mount *holder = mounts_holder(&plan->mounts, parent);

		if (holder && (holder->kind == MOUNT_READ || holder->read_only) &&
		    path_below(parent, plan->workspace)) {
			error_set(error, 0,
				  "the filter seal cannot honour cache %s: a read path holds it",
				  mount->path);
			return error_remedy(error,
					    "drop one of the two, or run with --seal namespaces");
		}
		mount->tied = is_tied(plan, mount);
		if (plan->asked.throw_away) {
			mount->kind = MOUNT_SCRATCH;
			free(TAKE(mount->text));
		}
	}
	return 0;
}

static int choose_moves(struct plan *plan, struct error *error)
{
	FOR_EACH(mount, &plan->mounts) {
		const char *workspace = path_below(plan->workspace, mount->path);

		if (mount->kind == MOUNT_THROWAWAY && mount->read_only)
			mount->kind = MOUNT_READ;
		if (mount->kind == MOUNT_SCRATCH && may_share(plan, mount)) {
			mount->kind = MOUNT_SHARED;
		} else if (mount->kind == MOUNT_WRITE) {
			mount->moves = must_copy(plan, mount);
		} else if (mount->kind == MOUNT_READ) {
			mount->moves = must_copy_to_read(plan, mount);
		} else {
			mount->moves = (mount->kind == MOUNT_SCRATCH && !mount->stays) ||
				       mount->kind == MOUNT_CACHE || mount->kind == MOUNT_LASTING ||
				       mount->kind == MOUNT_THROWAWAY || mount->kind == MOUNT_FILE;
		}
		if (mount->moves && streq(mount->path, "/")) {
			error_set(error, 0, "the filter seal cannot copy / as the workspace");
			return error_remedy(error,
					    "name the project's folder with --workspace DIR");
		}
		if (mount->kind == MOUNT_WRITE && mount->moves && workspace && *workspace) {
			error_set(error, 0,
				  "the filter seal cannot honour write %s: it holds the workspace",
				  mount->path);
			return error_remedy(error, "name the folders beside the workspace instead");
		}
		if (mount->kind == MOUNT_HIDE && path_below(mount->path, "/proc")) {
			error_set(error, 0, "the filter seal cannot honour hide %s", mount->path);
			return error_remedy(error,
					    "drop that setting, or run with --seal namespaces");
		}
	}
	return 0;
}

/* So that a HOME of /home/me moves where /home is a link to /var/home. */
static void move_links(struct plan *plan)
{
	FOR_EACH(link, &plan->mounts) {
		AUTO_FREE char *real = link->kind == MOUNT_LINK && link->rank == RANK_ROUTE
					       ? path_resolve(link->path, NULL)
					       : NULL;
		const struct mount *holder = real ? mounts_holder(&plan->mounts, real) : NULL;

		link->moves |= holder && holder->moves;
		FOR_EACH(mount, &plan->mounts)
			link->moves |= real && mount->moves && path_below(mount->path, real);
	}
}

/* Go's cache takes a link for each of its files, which only a project in Go is worth. */
static void drop_unused_caches(struct plan *plan)
{
	FOR_EACH(mount, &plan->mounts)
		if (mount->kind == MOUNT_CACHE && mount->stamp && !build_tools_use_go(plan))
			mount->kind = MOUNT_SCRATCH;
}

bool fit_opens_sockets(const struct mount *mount)
{
	return mount->rank == RANK_USER && !mount->read_only &&
	       (mount->kind == MOUNT_READ || mount->kind == MOUNT_WRITE);
}

bool fit_is_git_config(const struct override *override)
{
	return override->text && path_below(override->path, "/etc") &&
	       streq(override->why, GIT_TOKEN_WHY);
}

static bool is_public(const char *path)
{
	struct stat st;

	return stat(path, &st) == 0 && system_is_public(path, &st) &&
	       (!(st.st_mode & S_IXUSR) || (st.st_mode & S_IXOTH));
}

/* Whether the command has to be root to use @mount where it lies. */
static bool takes_root(const struct mount *mount)
{
	if (mount->kind == MOUNT_LASTING)
		return !system_is_public(mount->text, &(struct stat){ .st_mode = S_IROTH });
	if (mount->kind == MOUNT_WRITE)
		return !mount->moves && mount->as_owner &&
		       !(S_ISSOCK(mount->mode) && (mount->mode & S_IWOTH) &&
			 is_public(mount->path));
	return ((mount->kind == MOUNT_READ && !mount->moves) || mount->kind == MOUNT_CACHE) &&
	       mount->as_owner && !is_public(mount->path);
}

static void choose_user(struct plan *plan)
{
	FOR_EACH(mount, &plan->mounts) {
		if (plan->caller.shifted && takes_root(mount)) {
			plan->root_only = mount;
			caller_keep_ids(&plan->caller);
		}
	}
}

static bool is_fit_place(const struct plan *plan, const char *place)
{
	AUTO_CLOSE int fd = open(place, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	const struct mount *holder = mounts_holder(&plan->mounts, place);
	struct statvfs fs;

	if (fd < 0 || access(place, W_OK | X_OK) < 0 || fstatvfs(fd, &fs) < 0 ||
	    (fs.f_flag & ST_NOEXEC))
		return false;
	/* The copy would be copied into itself. PATH has no way to write a colon, nor #! a space.
	 */
	if ((holder && holder->moves && mount_shows_host(holder)) || strpbrk(place, ": \t\n"))
		return false;
	return !plan->caller.shifted || is_public(place);
}

/* Cargo and its like use what an earlier run has built only if no path has changed since. */
static uint32_t choose_number(const struct plan *plan)
{
	uint32_t hash = text_hash(plan->caller.uid, plan->workspace);

	/* Stages that name such a cache share it, whatever else they write. */
	FOR_EACH(mount, &plan->mounts)
		if (mount->tied)
			return text_hash(hash, mount->path);
	FOR_EACH(mount, &plan->mounts)
		if (mount->kind == MOUNT_WRITE)
			hash = text_hash(hash, mount->path);
	return hash;
}

static struct mount *find_shared(struct plan *plan, const char *path)
{
	FOR_EACH(mount, &plan->mounts)
		if (mount->kind == MOUNT_SHARED && path_below(path, mount->path))
			return mount;
	return NULL;
}

static char *find_place(struct plan *plan, bool may_be_shared)
{
	/* access() does not know that an outer jar has closed the second. */
	const char *const places[] = { getenv("TMPDIR"),
				       caller_is_in_filter_jar() ? NULL : "/var/tmp", "/tmp" };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		AUTO_FREE char *real = places[i] ? realpath(places[i], NULL) : NULL;

		if (real && is_fit_place(plan, real) && (may_be_shared || !find_shared(plan, real)))
			return TAKE(real);
	}
	return NULL;
}

/* A suite that cleans /tmp would empty a copy there, and a write-back would follow suit. */
static int choose_folder(struct plan *plan, struct error *error)
{
	AUTO_FREE char *place = find_place(plan, false) ?: find_place(plan, true);
	struct mount *shared = place ? find_shared(plan, place) : NULL;

	if (shared) {
		shared->kind = MOUNT_SCRATCH;
		shared->moves = true;
	}
	if (place) {
		plan->folder = xasprintf("%s/" FOLDER_PREFIX "%0*x", streq(place, "/") ? "" : place,
					 FOLDER_DIGITS, choose_number(plan));
		return 0;
	}
	error_set(error, 0, "the filter seal finds no place for the copy of the workspace");
	return error_remedy(
		error,
		"set TMPDIR to a writable folder outside the workspace, where programs may run%s",
		plan->caller.shifted ? " and which every user may enter" : "");
}

/* It is as writable as the rest of that folder, and the plan must not say otherwise. */
static void share_tools(struct plan *plan)
{
	FOR_EACH(mount, &plan->mounts)
		if (mount->kind == MOUNT_READ && find_shared(plan, mount->path))
			mount->kind = MOUNT_SHARED;
}

int fit_plan(struct plan *plan, struct error *error)
{
	drop_unused_caches(plan);
	if (fit_caches(plan, error) < 0 || choose_moves(plan, error) < 0)
		return -1;
	editable_add_paths(plan);
	move_links(plan);
	choose_user(plan);
	if (choose_folder(plan, error) < 0)
		return -1;
	share_tools(plan);
	return 0;
}
