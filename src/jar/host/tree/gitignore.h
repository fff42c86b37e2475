/* The patterns of gitignore(5). The command may have written them. */
#pragma once

#include <stdbool.h>

#include "base/strv.h"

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

/* Appends rules that match each file in the caches of common tools, which nobody would miss. */
void gitignore_add_caches(struct gitignore *rules);

/* Likewise for what test tools record, to compare later runs with it. */
void gitignore_add_snapshots(struct gitignore *rules);

/* The last rule that matches the relative @path itself, or NULL. */
const struct gitignore_rule *gitignore_match(const struct gitignore *rules, const char *path,
					     bool is_folder);
