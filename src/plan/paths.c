#include "plan/paths.h"

#include <errno.h>

#include "base/buf.h"
#include "base/path.h"
#include "base/text.h"
#include "config/config.h"
#include "config/glob.h"
#include "plan/secrets/credentials-table.h"
#include "plan/system.h"

static char *resolve(const char *path, struct error *error)
{
	char *real = path_resolve(path, NULL);

	if (!real) {
		error_set(error, errno, "cannot reach %s", path);
		error_remedy(error, "check the path, and your rights to the folders on the way");
	}
	return real;
}

static int show(struct plan *plan, enum mount_kind kind, const char *path, const char *why,
		struct error *error)
{
	struct mount *mount = mounts_add_host(&plan->mounts, kind, RANK_USER, path, why);

	if (!mount) {
		error_set(error, errno, "cannot show %s", path);
		return error_remedy(
			error,
			"check the path; a relative one starts from the current folder, or in belljar.ini from that file's");
	}
	if (path_below(mount->path, "/proc")) {
		error_set(error, 0, "the jar has a /proc of its own");
		return error_remedy(error, "to see the host's, pass --proc host");
	}
	/* As their owner, the jar would have root's rights to devices and to /etc/shadow. */
	if (system_is_kernel_path(mount->path) ||
	    (kind == MOUNT_READ && (streq(mount->path, "/") || path_below(mount->path, "/etc"))))
		mount->as_owner = false;
	return 0;
}

static int add_read(struct plan *plan, const struct value *value, const char *path,
		    struct error *error)
{
	(void)value;
	/* One belljar.ini serves many machines, and only some of them have a .env to show. */
	if (!path_type("/", path) && errno == ENOENT && path_below(path, plan->workspace) &&
	    credentials_know(path))
		return 0;
	return show(plan, MOUNT_READ, path, "the read setting", error);
}

/* A home is in use, and its files come and go. */
static int add_borrowed(struct plan *plan, const struct strv *paths, struct error *error)
{
	FOR_EACH(path, paths)
		if (path_type("/", *path) &&
		    show(plan, MOUNT_THROWAWAY, *path, "borrowed for a trial", error) < 0)
			return value_blame(&(struct value){ *path }, "read", error);
	return 0;
}

static int add_write(struct plan *plan, const struct value *value, const char *path,
		     struct error *error)
{
	AUTO_FREE char *real = resolve(path, error);
	bool relative = value_is_relative(value);

	if (!real)
		return -1;
	/* A link in a checkout must not be able to turn `write = target` on the home. */
	if (relative && !path_below(real, plan->workspace)) {
		error_set(error, 0, "it leads out of the workspace, to %s", real);
		return error_remedy(error, "if you mean that path, write it in full");
	}
	if (streq(real, "/")) {
		error_set(error, 0, "that would leave nothing sealed");
		return error_remedy(error, "name the folders that the command must write to");
	}
	if (path_type("/", real) || errno != ENOENT || system_is_kernel_path(real))
		return show(plan, MOUNT_WRITE, path, "the write setting", error);

	free(mounts_add_route(&plan->mounts, path));

	struct mount *mount =
		mounts_add(&plan->mounts, MOUNT_WRITE, RANK_USER, real, "the write setting");

	mount->uid = plan->caller.uid;
	mount->gid = plan->caller.gid;
	mount->as_owner = true;
	mount->missing = true;
	return 0;
}

static int add_hide(struct plan *plan, const struct value *value, const char *path,
		    struct error *error)
{
	const struct mount *cover =
		mounts_add_host(&plan->mounts, MOUNT_HIDE, RANK_USER, path, "the hide setting");

	if (!cover && errno == ENOENT && strpbrk(value->text, "*?")) {
		error_set(error, 0, "hide takes no wildcard, so that would cover nothing");
		return error_remedy(error, "name each path, or the folder that holds them");
	}
	/* One belljar.ini serves many machines, and only some of them have a .env to hide. */
	if (!cover && (errno == ENOENT || errno == ENOTDIR || errno == EACCES))
		return 0;
	if (!cover) {
		error_set(error, errno, "cannot reach %s", path);
		return error_remedy(error, "check the path");
	}
	if (streq(cover->path, "/proc") || streq(cover->path, "/sys")) {
		error_set(error, 0, "that folder is the jar's own, and cannot be covered");
		return error_remedy(error, "hide the paths below it");
	}
	if (streq(cover->path, "/") ||
	    (path_below(cover->path, plan->workspace) && path_below(plan->cwd, cover->path))) {
		error_set(error, 0, "the command starts in that folder");
		return error_remedy(error,
				    "for a workspace without files, pass --workspace-mode empty");
	}
	return 0;
}

static int add_keep(struct plan *plan, const struct value *value, const char *path,
		    struct error *error)
{
	/* Links are resolved up to the workspace; below it, `keep` follows none. */
	bool relative = value_is_relative(value);
	size_t literal = relative && value->base ? strlen(value->base) : 0;
	AUTO_FREE char *real = xstrdup("/");
	AUTO_STRV struct strv names = { 0 };
	AUTO_BUF struct buf glob = { 0 };
	size_t at = 0;

	strv_split(&names, path + 1, '/');
	FOR_EACH(name, &names) {
		AUTO_FREE char *parent = real;
		bool inside = path_below(parent, plan->workspace);

		real = path_join(parent, *name);
		at += 1 + strlen(*name);
		if (inside && !streq(*name, "..")) {
			AUTO_FREE char *escaped = glob_escape(*name);

			buf_printf(&glob, "/%s", at <= literal ? escaped : *name);
		} else if (glob.len) {
			buf_truncate(&glob, path_name(glob.data) - glob.data - 1);
			free(real);
			real = path_parent(parent);
		} else {
			AUTO_FREE char *unresolved = real;

			real = resolve(unresolved, error);
			if (!real)
				return -1;
		}
	}
	if (!path_below(real, plan->workspace)) {
		error_set(error, 0, "it lies outside the workspace, %s", plan->workspace);
		return error_remedy(error, "for results that go elsewhere, pass --write DIR");
	}
	strv_add(&plan->keep, glob.len ? glob.data + 1 : "*");
	return 0;
}

int paths_add(struct plan *plan, struct error *error)
{
	const struct settings *settings = plan->settings;
	const struct {
		const char *name;
		const struct values *values;
		int (*add)(struct plan *, const struct value *, const char *path, struct error *);
	} lists[] = {
		{ "read", &settings->read, add_read },
		{ "write", &settings->write, add_write },
		{ "hide", &settings->hide, add_hide },
		{ "keep", &settings->keep, add_keep },
	};

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		FOR_EACH(value, lists[i].values) {
			AUTO_FREE char *path = value_to_path(value, error);

			if (!path || lists[i].add(plan, value, path, error) < 0)
				return value_blame(value, lists[i].name, error);
		}
	}
	return add_borrowed(plan, &plan->asked.borrowed.writable, error)
		       ?: add_borrowed(plan, &plan->asked.borrowed.read_only, error);
}

bool paths_can_throw_away(const struct mount *mount)
{
	return (S_ISDIR(mount->mode) || S_ISREG(mount->mode)) &&
	       !system_is_kernel_path(mount->path);
}

/* If a `read` holds the missing @path, that takes a layer to make the folder in. */
static void make_place_for(struct mounts *mounts, const char *path)
{
	AUTO_FREE char *parent = path_parent(path);
	const struct mount *found = mounts_holder(mounts, parent);

	if (found && found->kind == MOUNT_READ && found->rank == RANK_USER) {
		struct mount *holder = &mounts->items[found - mounts->items];

		holder->kind = MOUNT_THROWAWAY;
		holder->read_only = true;
	}
}

static void throw_away(struct plan *plan, struct mount *mount)
{
	if (mount->missing)
		make_place_for(&plan->mounts, mount->path);
	mount->kind = mount->missing ? MOUNT_SCRATCH : MOUNT_THROWAWAY;
	mount->as_owner &= !mount->missing;
	mount->missing = false;

	if (!paths_can_throw_away(mount)) {
		mount->kind = MOUNT_HIDE;
		mount->as_owner = false;
	} else if (streq(mount->path, plan->workspace)) {
		mount->rank = RANK_WORKSPACE;
	}
}

void paths_finish(struct plan *plan)
{
	struct mounts *mounts = &plan->mounts;

	FOR_EACH(path, &plan->asked.borrowed.read_only) {
		AUTO_FREE char *real = path_resolve(*path, NULL);

		FOR_EACH(mount, mounts)
			mount->read_only |= real && streq(mount->path, real);
	}
	FOR_EACH(path, &plan->asked.borrowed.folders) {
		AUTO_FREE char *real = mounts_add_route(mounts, *path);

		if (real)
			mounts_add(mounts, MOUNT_FOLDER, RANK_ROUTE, real, "made for a trial");
		mounts_settle(mounts);
	}
	FOR_EACH(mount, mounts)
		if (mount->kind == MOUNT_LASTING && !path_type("/", mount->path))
			make_place_for(mounts, mount->path);
	if (!plan->asked.throw_away)
		return;
	FOR_EACH(mount, mounts)
		if (mount->kind == MOUNT_WRITE)
			throw_away(plan, mount);
	plan->excused = plan->keep;
	plan->keep = (struct strv){ 0 };
}
