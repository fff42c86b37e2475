/*
 * Carrying out the plan's overrides. The first choice is an entry in a layer of the jar's own: it
 * can be absent or writable, and it stays when the host replaces its file. The kernel drops a mount
 * then, so a cover is the second choice.
 */
#pragma once

#include "jar/builder/builder.h"

/* Whether an override lies in @mount. */
bool replace_is_wanted(const struct plan *plan, const struct mount *mount);

/* Whether covers would fail one of them. @lower is the host's tree. */
bool replace_needs_layer(const struct plan *plan, const struct mount *mount, int lower);

/*
 * Writes them to @layer, which an overlay will put over @lower; or, if that is -1, into the copy
 * that @layer is. Returns -1 and sets errno on failure.
 */
int replace_in_layer(const struct plan *plan, const struct mount *mount, int layer, int lower);

/* Fills the empty @folder with those at the top, and a mount of each other entry of @lower. */
int replace_in_mirror(const struct plan *plan, const struct mount *mount, int folder, int lower);

/* Whether the override in @mount is left to a cover, after one of those two or neither. */
bool replace_needs_cover(const struct builder *builder, const struct mount *mount,
			 const struct override *override);
