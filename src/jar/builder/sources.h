/* Taking hold of the host's paths, while the caller's rights still reach them. */
#pragma once

#include "jar/builder/builder.h"

/*
 * Makes the missing `write` folders and fills builder->sources. For a root caller
 * it id-maps what it can, which only a process outside the jar may do.
 */
int sources_prepare(struct builder *builder, struct error *error);

/* On a visit, before the change of ids: takes the other trees. */
int sources_open(struct builder *builder, struct error *error);

void sources_close(struct builder *builder);

/* Whether the jar's user has the rights of the owner of the mount's top. */
bool sources_owned(const struct builder *builder, const struct mount *mount);

/* Why the mount must be a copy, as far as that shows before an overlay is tried. */
enum obstacle sources_why_copy(const struct builder *builder, const struct mount *mount);

/* Whether what the command writes can become root's, or root's group's, on the host. */
bool sources_write_as_root(const struct builder *builder);

static inline struct source *source_of(const struct builder *builder, const struct mount *mount)
{
	return &builder->sources[mount - builder->plan->mounts.items];
}
