#include "jar/host/trees.h"

#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"
#include "base/fd.h"
#include "jar/host/tree/diff.h"
#include "jar/host/tree/tree.h"

void trees_clear(struct trees *trees)
{
	FOR_EACH(tree, trees) {
		originals_stop_noting(tree);
		tree_clear(tree);
	}
	free(trees->items);
	if (trees->plan) {
		fd_close(&trees->host);
		fd_close(&trees->root);
	}
}

int trees_open(struct trees *trees, const struct jar *jar, struct error *error)
{
	const struct plan *plan = jar->plan;

	*trees = (struct trees){ .plan = plan, jar->seal, open("/", O_PATH | O_CLOEXEC), -1 };
	if (trees->host < 0)
		return error_set(error, errno, "cannot open the root folder");
	FOR_EACH(mount, &plan->mounts) {
		AUTO_CLOSE int made =
			mount->missing ? fd_make_folders(trees->host, mount->path, 0777) : -1;

		if (mount->missing && made < 0) {
			error_set(error, errno, "cannot make the folder %s", mount->path);
			return error_remedy(error, "give --write a path that you may write to");
		}
	}
	return 0;
}

int trees_add(struct trees *trees, struct message *made, uint64_t deadline, struct outcome *outcome)
{
	static const char *const modes[] = {
		[TREE_OVERLAY] = "overlay", [TREE_COPY] = "copy", [TREE_EMPTY] = "empty"
	};
	struct tree *tree = LIST_ADD(trees);

	*tree = (struct tree){
		.kind = *(enum tree_kind *)made->data,
		.plan = trees->plan,
		.mount = &trees->plan->mounts.items[made->value],
		.slot = fd_take(&made->fd),
		.host = trees->host,
		.top = -1,
		.made = (int64_t)clock_read(CLOCK_REALTIME),
	};
	if (tree_is_workspace(tree))
		outcome->workspace_mode = modes[tree->kind];
	if (tree->kind != TREE_COPY)
		return 0;
	if (tree_copy(tree, tree_is_compared(tree), deadline, &outcome->error) < 0)
		return -1;
	if (trees->seal->copied && trees->seal->copied(tree) < 0)
		return error_set(&outcome->error, errno, "cannot finish the copy of %s",
				 tree->mount->path);
	return 1;
}

void trees_note_start(struct trees *trees, int root)
{
	trees->root = root;
	FOR_EACH(tree, trees)
		if (tree_is_workspace(tree) && tree->kind != TREE_COPY && trees->plan->keep.len)
			originals_start_noting(tree);
}
