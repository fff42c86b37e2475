/* The patterns of gitignore(5). The command may have written them. */
#pragma once

#include "base/strv.h"

/* Each file in the caches of common tools, which nobody would miss. */
#define GITIGNORE_CACHES                                                      \
	"**/__pycache__/**\n*.py[co]\n**/.pytest_cache/**\n"                  \
	"**/.mypy_cache/**\n**/.ruff_cache/**\n**/.hypothesis/**\n"           \
	"**/node_modules/.cache/**\n**/node_modules/.vite/**\n.eslintcache\n" \
	"**/.phpunit.cache/**\n.phpunit.result.cache\n"

/* What test tools record, to compare later runs with it. */
#define GITIGNORE_SNAPSHOTS                                                      \
	"*.snap\n*.snap.new\n*.snapshot\n*.golden\n*.approved.*\n*.verified.*\n" \
	"**/*snapshots/**\n**/__*snapshots__/**\n**/_snaps/**\n**/golden/**\n"   \
	"**/testdata/**\n**/cassettes/**\n"

struct gitignore_rule {
	struct strv names; /* a pattern for each name of a path, or `**` */
	bool negated, folders_only;
};

struct gitignore {
	struct gitignore_rule *items;
	size_t len;
};

void gitignore_clear(struct gitignore *rules);

/* Appends the rules of @text. Later ones win. */
void gitignore_parse(struct gitignore *rules, const char *text);

/* The last rule that matches the relative @path itself, or NULL. */
const struct gitignore_rule *gitignore_match(const struct gitignore *rules, const char *path,
					     bool is_folder);
