/* belljar.ini: the project's settings, its stages, and the steps that prepare for them. */
#pragma once

#include "base/strv.h"
#include "config/settings.h"

#define CONFIG_NAME "belljar.ini"
#define CONFIG_DOT_NAME "." CONFIG_NAME
#define CONFIG_SIZE_MAX (1U << 20)

/* Places in the list of stages. */
struct stage_indexes {
	size_t *items;
	size_t len;
};

/* One value of `run`, with its continuation lines. */
struct script {
	char *text;
	struct strv origins; /* "FILE:LINE" for each line of the text */
	char *program; /* what the shell gets without arguments, once that has been worked out */
};

struct scripts {
	struct script *items;
	size_t len;
};

struct section {
	char *name;   /* "" for [sandbox] and a plain [prepare] */
	char *origin; /* "FILE:LINE"; NULL for a [sandbox] that the file lacks */
	struct assignments settings;
	struct scripts run;
	struct values dir;	      /* none or one */
	struct values needs;	      /* as written */
	struct stage_indexes earlier; /* the stages that `needs` names; there is no cycle */
};

/* In the file's order. */
struct sections {
	struct section *items;
	size_t len;
};

/* All zeroes stands for no file. */
struct config {
	char *path;   /* absolute */
	char *folder; /* a real path */
	struct section sandbox;
	struct sections prepares, stages;
	const struct section **by_name; /* the stages, sorted */
	struct stage_indexes order;	/* each stage after those that it needs */
	/* Paths that are typos unless a file has that name; the key and the spelling of each. */
	struct values odd_paths;
	struct strv odd_keys, odd_spellings;
};

#define AUTO_CONFIG AUTO(config_clear)

/*
 * Reads and checks all of @file, or with NULL the file that the current folder belongs to. It is
 * no failure if that search finds nothing. With @none, reads nothing.
 */
int config_load(struct config *config, const char *file, bool none, struct error *error);

/* The pure half of config_load(), once `folder` is set. Messages call the file @label. */
int config_parse(struct config *config, const char *label, const char *bytes, size_t len,
		 struct error *error);
void config_clear(struct config *config);

/* Fills `by_name`, `order` and `earlier`. Refuses a repeated or unknown name, and a cycle. */
int config_link_stages(struct config *config, struct error *error);

/* The absolute path that a value means, with `~` as the caller's home; NULL on failure. */
char *value_to_path(const struct value *value, struct error *error);
/* Whether that path starts neither at the root nor at the home. */
bool value_is_relative(const struct value *value);

/* Whether @name, in lower case, starts a header, or is a key of some section. */
bool config_is_header(const char *name);
bool config_is_key(const char *name);

/* The real path of the folder that a `dir` names, for the caller to free; NULL on failure. */
char *config_find_dir(const struct value *dir, struct error *error);

/* Fails, with the remedy, unless there is a file. */
int config_require(const struct config *config, struct error *error);

/* The stage of that name, in any letter case; else NULL, with the nearest name in @error. */
const struct section *config_stage(const struct config *config, const char *name,
				   struct error *error);

/* Given a flag for each stage, also sets those of all that the flagged ones need. */
void config_add_needs(const struct config *config, bool *chosen);

/* A flag for each stage, set for @names and all that they need. The caller frees them. */
bool *config_choose(const struct config *config, const struct strv *names, struct error *error);

/* Lays [sandbox], then @stage unless it is NULL, then @options over @settings. */
int config_settings(const struct config *config, const char *stage,
		    const struct assignments *options, struct settings *settings,
		    struct error *error);

/*
 * Appends the command that runs the lines of @stage. @args, or NULL, go to the last line. Only
 * now is their syntax checked, as that may take a shell.
 */
int config_command(const struct config *config, const char *stage, char *const *args,
		   struct strv *argv, struct error *error);

/* "90", "1.5s", "500ms", "10m", "2h" or "1h30m", in nanoseconds. */
int units_duration(const char *text, uint64_t *nanoseconds, struct error *error);

/* "512M", "1.5G" or "2GiB", in bytes; the units are powers of 1024. At least 1M. */
int units_size(const char *text, uint64_t *bytes, struct error *error);
