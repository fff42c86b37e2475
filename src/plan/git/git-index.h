/* Which files git tracks, from its index: versions 2 to 4, split or whole, SHA-1 or SHA-256. */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "base/strv.h"

/* The index is sorted, so a look-up reads it only as far as it has to. */
struct git_index {
	const uint8_t *data;
	size_t size, at;
	uint32_t version, unread;
	size_t hash_size;
	bool mapped;
	struct strv paths; /* those read so far */
	struct strv empty; /* those of them that git knows as an empty file */
};

#define AUTO_GIT_INDEX AUTO(git_index_clear)

void git_index_clear(struct git_index *index);

/* @index is all zeroes. A work tree whose index is absent or unreadable tracks nothing. */
void git_index_open(struct git_index *index, const char *top);

/* The same for an index in memory, which must outlive @index. */
void git_index_start(struct git_index *index, const void *data, size_t size, size_t hash_size);

/* @path is relative to the top. A submodule is one entry, with nothing below it. */
bool git_index_has(struct git_index *index, const char *path);
