/*
 * Trees that live on the jar's tmpfs: overlays, copies and fresh folders. Each has a slot there,
 * a folder named by the mount's number. The tmpfs must be the current folder. Only the copy of a
 * `write` path has its slot on a disk.
 */
#pragma once

#include "jar/builder/builder.h"

/* Each returns a detached tree to attach at the mount's path, or -1. */

/* An empty folder, or a file with the mount's text. */
int layer_fresh(struct builder *builder, const struct mount *mount, struct error *error);

/* The same for an override, which it covers. It only sets errno. */
int layer_cover(const struct builder *builder, const struct override *override);

/* The host's path read-only, with the overrides in it where a layer can hold them. */
int layer_read(struct builder *builder, const struct mount *mount, struct error *error);

/* A copy of the host's path, which the supervisor fills. */
int layer_copy(struct builder *builder, const struct mount *mount, enum obstacle why,
	       struct error *error);

/* An overlay, or a copy where that would go wrong. */
int layer_throwaway(struct builder *builder, const struct mount *mount, struct error *error);

/* An overlay, or the folder read-only. */
int layer_cache(struct builder *builder, const struct mount *mount, struct error *error);

/* The tree of a `cache` itself. A trial gets an overlay on it, or else an empty folder. */
int layer_lasting(struct builder *builder, const struct mount *mount, struct error *error);
