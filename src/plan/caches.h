/*
 * The `cache` setting: folders that last from run to run, and that only jars see. Each is a
 * MOUNT_LASTING, whose files lie on the host in STORE/SHELF/ENTRY/tree: the *store* is the
 * caller's, and has a *shelf* for each user and workspace. cache/store.h looks after them.
 */
#pragma once

#include "plan/plan.h"

#define CACHE_TREE "tree"
/* For Go's testexpire.txt. The run's own start would spare what a parallel stage stores later. */
#define CACHE_GO_EXPIRY "9000000000000000000\n"
#define CACHE_IN_THE_WAY "an earlier run has left something else in the cache: run `belljar clean`"

/* Sets plan->shelf. The workspace must be known. */
int caches_find_shelf(struct plan *plan, struct error *error);

/* Adds the mounts. They come before the toolchains, which give way to them. */
int caches_add(struct plan *plan, struct error *error);

/* Once the user's paths are known: refuses what contradicts a cache, and drops what it covers. */
int caches_settle(struct plan *plan, struct error *error);

/* The outermost cache at or above the real @path of the jar, or NULL. */
const struct mount *caches_around(const struct plan *plan, const char *path);

/* The cache that lies above @mount, or NULL. */
const struct mount *caches_above(const struct plan *plan, const struct mount *mount);

/* Where the host has this run's files of @cache. The caller frees it. */
char *cache_tree(const struct plan *plan, const struct mount *cache);

/* All the trees of @cache that exist: one that is `tied` has one for each jar's folder. */
struct strv cache_list_trees(const struct plan *plan, const struct mount *cache);

/* Whether the host's real @path lies in one of this run's trees. */
bool caches_hold(const struct plan *plan, const char *path);
