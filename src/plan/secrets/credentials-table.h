/* Where credentials lie: a table of globs, and a quick way to match a name against it. */
#pragma once

#include "plan/secrets/withhold.h"

#define PATTERN_HASHES 4096

enum scope {
	WORKSPACE = 1, /* in any folder that the search reaches */
	TOOLS = 2,     /* in a toolchain's folder, in each installed version, and in /opt */
	SYSTEM = 4,    /* in /etc */
};

/* What a glob names. */
enum find {
	FIND_FILE,	      /* which gets the row's treatment */
	FIND_SETTINGS_FOLDER, /* whose files get it */
	FIND_INSTALLATION,
	FIND_GIT_CONFIG,
	FIND_GIT_FOLDER,
	FIND_RUNNER_FILE,
	FIND_NPM_INDEX,
	FIND_CONDA_META,
	FIND_PYTHON_LIB,
	FIND_PYTHON_MARK,
};

struct credentials_row {
	unsigned int scopes;
	enum treatment treatment;
	const char *why;
	const char *globs; /* with a space between them */
	enum find find;
};

/* One glob of a row, cut behind its first name. */
struct pattern {
	const struct credentials_row *row;
	char *name;
	const char *rest;
};

struct patterns {
	struct pattern *items;
	size_t len;
	bool starts[PATTERN_HASHES], extensions[PATTERN_HASHES]; /* the second of `*.EXTENSION` */
};

/* Replaces @patterns with those of @scope. With 0, it frees them. */
void patterns_use(struct patterns *patterns, unsigned int scope);

/* The search sees every name in the workspace, and this rules out nearly all. */
bool patterns_may_match(const struct patterns *patterns, const char *name);

/* Whether @name fits the pattern's first name, or is that of a backup of such a file. */
bool pattern_matches(const struct pattern *pattern, const char *name);

/* Whether a file that a glob takes in only shows how such a file is written. */
bool credentials_is_template(const char *path);

/* Whether a file at @path would be examined, were it in the workspace. */
bool credentials_know(const char *path);
