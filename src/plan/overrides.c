#include "plan/overrides.h"

#include "base/path.h"
#include "base/text.h"

static void override_clear(struct override *override)
{
	free(override->path);
	free(override->text);
	free(override->why);
}

void overrides_clear(struct overrides *overrides)
{
	FOR_EACH(override, overrides)
		override_clear(override);
	free(overrides->items);
	*overrides = (struct overrides){ 0 };
}

struct override *overrides_add(struct overrides *overrides, const char *path, char *text,
			       const char *why)
{
	struct override *override = LIST_ADD(overrides);
	struct stat st;

	override->path = xstrdup(path);
	override->text = text;
	override->why = xstrdup(why);
	override->mode = lstat(path, &st) == 0 ? st.st_mode : 0;
	return override;
}

static int compare(const void *a, const void *b)
{
	return path_compare(((const struct override *)a)->path, ((const struct override *)b)->path);
}

static bool has_effect(const struct override *override, const struct mounts *mounts)
{
	const struct mount *holder = mounts_holder(mounts, override->path);

	return holder && mount_shows_host(holder) && !streq(holder->path, override->path) &&
	       (override->text || override->mode);
}

/* Among the host's files, a generated one is better off in a layer than as a mount. */
static void take_generated(struct overrides *overrides, struct mounts *mounts)
{
	for (size_t i = mounts->len; i-- > 0;) {
		struct mount *mount = &mounts->items[i];
		AUTO_FREE char *folder =
			mount->kind == MOUNT_TEXT ? path_parent(mount->path) : NULL;
		const struct mount *holder = folder ? mounts_holder(mounts, folder) : NULL;

		if (!holder || !mount_shows_host(holder))
			continue;
		overrides_add(overrides, mount->path, TAKE(mount->text), mount->why)->vital =
			streq(mount->path, "/etc/resolv.conf");
		mounts_remove(mounts, mount);
	}
}

void overrides_settle(struct overrides *overrides, struct mounts *mounts)
{
	struct overrides settled = { 0 };

	take_generated(&settled, mounts);
	FOR_EACH(override, overrides) {
		if (has_effect(override, mounts) && !overrides_find(&settled, override->path))
			*LIST_ADD(&settled) = *override;
		else
			override_clear(override);
	}
	if (settled.len)
		qsort(settled.items, settled.len, sizeof(*settled.items), compare);
	free(overrides->items);
	*overrides = settled;
}

const struct override *overrides_find(const struct overrides *overrides, const char *path)
{
	FOR_EACH(override, overrides)
		if (path_below(path, override->path))
			return override;
	return NULL;
}
