/*
 * Carrying out the plan's overrides. The first choice is an entry in a layer of the jar's own: it
 * can be absent or writable, and it stays when the host replaces its file. The kernel drops a mount
 * then, so a cover is the second choice.
 */
#pragma once

#include "jar/builder/builder.h"

/* Whether an override lies in @mount. */
bool stand_ins_wanted(const struct plan *plan, const struct mount *mount);

/* Whether covers would fail one of them. @lower is the host's tree. */
bool stand_ins_need_layer(const struct plan *plan, const struct mount *mount, int lower);

/*
 * Writes them to @layer, which an overlay will put over @lower; or, if that is -1, into the copy
 * that @layer is. Returns -1 and sets errno on failure.
 */
int stand_ins_lay(const struct plan *plan, const struct mount *mount, int layer, int lower);

/* Fills the empty @folder with those at the top, and a mount of each other entry of @lower. */
int stand_ins_mirror(const struct plan *plan, const struct mount *mount, int folder, int lower);

/* Whether the override in @mount is left to a cover, after one of those two or neither. */
bool stand_in_needs_cover(const struct builder *builder, const struct mount *mount,
			  const struct override *override);
