/* git's config files. */
#pragma once

#include "base/buf.h"
#include "base/strv.h"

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
