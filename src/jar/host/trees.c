#include "jar/host/trees.h"

#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"
#include "base/fd.h"
#include "jar/builder/root.h"
#include "jar/host/copy-out.h"
#include "jar/host/tree/copy.h"
#include "jar/host/tree/inventory.h"
#include "jar/setup.h"

void trees_clear(struct trees *trees)
{
	FOR_EACH(tree, trees) {
		inventory_end(tree);
		tree_clear(tree);
	}
	free(trees->items);
	if (trees->plan) {
		fd_close(&trees->host);
		fd_close(&trees->root);
	}
}

static void take_layers(struct trees *trees, struct builder *builder, struct outcome *outcome)
{
	static const char *const modes[] = {
		[TREE_OVERLAY] = "overlay", [TREE_COPY] = "copy", [TREE_EMPTY] = "empty"
	};

	while (trees->len < builder->layers.len) {
		struct layer *layer = &builder->layers.items[trees->len];
		struct tree *tree = LIST_ADD(trees);

		*tree = (struct tree){ layer->kind,  builder->plan,
				       layer->mount, fd_take(&layer->slot),
				       trees->host,  (int64_t)clock_read(CLOCK_REALTIME) };
		if (tree_is_workspace(tree))
			outcome->workspace_mode = modes[tree->kind];
	}
}

static struct tree *find_workspace(const struct trees *trees)
{
	FOR_EACH(tree, trees)
		if (tree_is_workspace(tree))
			return tree;
	return NULL;
}

/* The last step before the command starts. */
static void note_the_start(struct trees *trees, struct builder *builder)
{
	struct tree *workspace = find_workspace(trees);

	trees->root = fcntl(root_of(builder), F_DUPFD_CLOEXEC, 0);
	if (workspace && workspace->kind != TREE_COPY && trees->plan->keep.len) {
		spread_end(&builder->jar->spread, 0);
		inventory_start(workspace);
	}
}

int trees_build(struct trees *trees, struct builder *builder, struct outcome *outcome)
{
	*trees = (struct trees){ .plan = builder->plan, open("/", O_PATH | O_CLOEXEC), -1 };
	if (trees->host < 0)
		return error_set(&outcome->error, errno, "cannot open the root folder");
	if (setup_meet(builder, &outcome->error) < 0)
		return -1;
	for (;;) {
		int result = setup_build(builder, &outcome->error);

		take_layers(trees, builder, outcome);
		if (result < 0)
			return -1;
		if (!builder->paused)
			break;

		struct tree *copy = &trees->items[trees->len - 1];

		spread_end(&builder->jar->spread, 0);
		if (tree_copy(copy, harvest_compares(copy), builder->deadline, &outcome->error) < 0)
			return -1;
	}
	note_the_start(trees, builder);
	return 0;
}
