/* Where credentials are usually kept. No trial shows these. */
#pragma once

#include "plan/plan.h"

/*
 * Appends the real path of each store of the caller's, of each in another home that one of the
 * paths in @named leads into, and of each path that `hide` names.
 */
void stores_list(const struct plan *plan, const struct strv *named, struct strv *paths);
