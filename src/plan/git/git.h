/* What belljar must know of git, read from its files. */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "base/strv.h"

/* The nearest folder at or above @start that holds `.git`, or NULL. The caller frees it. */
char *git_find_top(const char *start);

/*
 * If @top is a linked worktree or a submodule, and its repository agrees that it is, returns
 * the path of that repository's folder, as git will reach it. The caller frees it.
 */
char *git_find_linked(const char *top);

/*
 * Where git looks for the index of the work tree @top, and from that @folder for the config and
 * all else that worktrees share. The workspace can make these lead anywhere, so nothing is shown
 * on their word. The caller frees them.
 */
char *git_find_folder(const char *top);
char *git_find_common(const char *folder);

#define GIT_CONFIG_MAX (4 << 20)

struct git_entry {
	char *section;	  /* in lower case */
	char *subsection; /* or NULL */
	char *key;	  /* in lower case */
	char *value;	  /* NULL for a key that stands alone, which means true */
};

struct git_config {
	struct git_entry *items;
	size_t len;
	struct buf comments;
};

#define AUTO_GIT_CONFIG AUTO(git_config_clear)

void git_config_clear(struct git_config *config);

/* Appends the entries of @text, up to the first that git would refuse. Returns whether all. */
bool git_config_parse(struct git_config *config, const char *text);

/* Appends the entries of the file at @path, if it can be read, and of its plain includes. */
void git_config_load(struct git_config *config, const char *path);

/* Appends those of the system's config and of the caller's own. */
void git_config_load_user(struct git_config *config);

/* Whether @entry has that section and key, with no subsection. Both are in lower case. */
bool git_entry_is(const struct git_entry *entry, const char *section, const char *key);

/* The last such entry's value, or NULL. */
const char *git_config_get(const struct git_config *config, const char *section, const char *key);

/* The path that a value means: `~/` is the caller's home. The caller frees it. */
char *git_config_path(const char *base, const char *value);

/* A file with those entries, and no comment. The caller frees it. */
char *git_config_format(const struct git_config *config);

/* Which files git tracks. The index is sorted, so a look-up reads only as far as it has to. */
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
bool git_index_has_below(struct git_index *index, const char *folder);
