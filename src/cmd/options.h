/* The command line after the subcommand's name. */
#pragma once

#include "base/strv.h"
#include "config/settings.h"

/* The options that are no settings, as a set. */
enum {
	OPTION_SETTINGS = 1 << 0, /* every row of settings_table */
	OPTION_CONFIG = 1 << 1,	  /* --config, --no-config and --options-fd */
	OPTION_RECORD = 1 << 2,
	OPTION_QUIET = 1 << 3,
	OPTION_JSON = 1 << 4,
	OPTION_SHELL = 1 << 5, /* --shell-on-failure */
	OPTION_JOBS = 1 << 6,
	OPTION_STAGE = 1 << 7,	/* --all, --list, --shard, --junit and --keep-going */
	OPTION_TRIALS = 1 << 8, /* --max-trials */
	OPTION_ALWAYS = 1 << 9, /* --help and --version */
};

struct options {
	struct assignments settings;
	/* As written, or NULL. The subcommand checks them. */
	const char *config, *record, *junit, *jobs, *shard, *max_trials, *options_fd;
	bool no_config, quiet, json, shell_on_failure, all, list, keep_going, help, version;
	struct strv hidden;  /* the words that --options-fd gave */
	struct strv names;   /* the words before "--" */
	struct strv command; /* the words after it */
};

struct option_row {
	const char *name;
	const char *argument; /* NULL for a switch */
	const char *help;
	unsigned int set; /* one of OPTION_ */
	size_t offset;	  /* in struct options */
};

/* Ends in a row without a name. */
extern const struct option_row options_table[];

#define AUTO_OPTIONS AUTO(options_clear)

struct subcommand;

/* Reads @args, which end in NULL, into @options, which is all zeroes. */
int options_parse(struct options *options, const struct subcommand *subcommand, char **args,
		  struct error *error);
void options_clear(struct options *options);

/* Each reads an option's number, and leaves its result as it is if the option was not given. */
int options_read_count(const char *option, const char *text, size_t min, size_t max, size_t *count,
		       struct error *error);
int options_read_jobs(const struct options *options, size_t *jobs, struct error *error);
