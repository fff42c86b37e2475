#include "jar/host/tree/inventory.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>

#include "base/fd.h"
#include "base/path.h"
#include "plan/glob.h"

struct inventory {
	struct tree *tree;
	struct strv pending;
	bool running; /* the command may be */
	bool failed;
	_Atomic bool stopped;
	pthread_t thread;
};

/* Adds to @pending those entries of the workspace's @path that @globs match or lead through. */
static int list(const struct plan *plan, int host, const struct strv *globs, const char *path,
		struct strv *pending)
{
	AUTO_FREE char *full = path_join(plan->workspace, path);
	AUTO_CLOSE int fd = fd_open_below(host, full, O_PATH | O_DIRECTORY);
	AUTO_CLOSEDIR DIR *dir = fd < 0 ? NULL : fd_opendir(fd, ".");

	for (const struct dirent *entry; dir && (entry = fd_readdir(dir));) {
		AUTO_FREE char *child = path_join(path, entry->d_name);
		bool folder = entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN;

		if (folder ? globs_reach(globs, child) : globs_match(globs, child))
			strv_take(pending, TAKE(child));
	}
	return errno ? -1 : 0;
}

static int note(struct inventory *inventory, const char *path)
{
	struct tree *tree = inventory->tree;
	struct stat st;

	if (tree_is_covered(tree, path) || tree_override(tree, path))
		return 0;
	if (tree_stat_on_host(tree, path, &st) < 0)
		return -1;
	if (!st.st_mode)
		return 0;

	AUTO_CLOSE int fd = S_ISDIR(st.st_mode) ? -1 : tree_open_on_host(tree, path, &st);
	struct original *original = LIST_ADD(&tree->originals);

	*original = originals_describe(&tree->originals, path, fd, &st);
	if (inventory->running && fd >= 0 &&
	    (fstat(fd, &st) < 0 || stamp_of(&st).ctime > tree->made)) {
		original->late = true;
		original->digest = 0;
	}
	if (!S_ISDIR(st.st_mode))
		return 0;
	return list(tree->plan, tree->host, &tree->plan->keep, path, &inventory->pending);
}

static void note_next(struct inventory *inventory)
{
	AUTO_FREE char *path = inventory->pending.items[--inventory->pending.len];

	if (note(inventory, path) < 0)
		inventory->failed = true;
}

static void *note_the_rest(void *data)
{
	struct inventory *inventory = data;

	while (inventory->pending.len && !inventory->stopped)
		note_next(inventory);
	return NULL;
}

void inventory_start(struct tree *tree)
{
	struct inventory *inventory = tree->inventory = xcalloc(1, sizeof(*inventory));
	/* After a tick, a file's ctime tells whether it has changed since the tree was made. */
	uint64_t deadline = clock_now() + CLOCK_TICK_MAX;

	inventory->tree = tree;
	strv_add(&inventory->pending, "");
	while (inventory->pending.len && clock_now() < deadline)
		note_next(inventory);
	inventory->running = inventory->pending.len;
	if (inventory->running &&
	    pthread_create(&inventory->thread, NULL, note_the_rest, inventory))
		inventory->running = false;
}

void inventory_end(struct tree *tree)
{
	AUTO_FREE struct inventory *inventory = TAKE(tree->inventory);

	if (!inventory)
		return;
	inventory->stopped = true;
	if (inventory->running)
		pthread_join(inventory->thread, NULL);
	tree->originals.whole = !inventory->pending.len && !inventory->failed;
	strv_clear(&inventory->pending);
	originals_sort(&tree->originals);
}

bool inventory_has_match(const struct plan *plan, int host, char *glob)
{
	const struct strv globs = { &glob, 1 };
	AUTO_STRV struct strv pending = { 0 };

	list(plan, host, &globs, "", &pending);
	while (pending.len) {
		AUTO_FREE char *path = pending.items[--pending.len];

		if (globs_match(&globs, path))
			return true;
		list(plan, host, &globs, path, &pending);
	}
	return false;
}
