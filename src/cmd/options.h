/* The command line after the subcommand's name. */
#pragma once

#include "base/strv.h"
#include "config/settings.h"

struct options {
	struct assignments settings;
	/* As written, or NULL. The subcommand checks them. */
	const char *config, *record, *junit, *jobs, *shard, *max_trials, *options_fd, *stage;
	bool no_config, quiet, json, shell_on_failure, watch, blame, all, list, keep_going;
	bool help, version;
	struct strv hidden;  /* the words that --options-fd gave */
	struct strv names;   /* the words before "--" */
	struct strv command; /* the words after it */
};

struct option_row {
	const char *name;
	const char *argument; /* NULL for a switch */
	const char *help;
	size_t offset; /* in struct options */
};

/* The options that are no settings. Ends in a row without a name. */
extern const struct option_row options_table[];

#define AUTO_OPTIONS AUTO(options_clear)

struct subcommand;

/* The first of @args, before any "--", that is neither an option nor its value; or NULL. */
char **options_first_operand(char **args);

/* Reads @args, which end in NULL, into @options, which is all zeroes. */
int options_parse(struct options *options, const struct subcommand *subcommand, char **args,
		  struct error *error);
void options_clear(struct options *options);

/* Each reads an option's number, and leaves its result as it is if the option was not given. */
int options_read_count(const char *option, const char *text, size_t min, size_t max, size_t *count,
		       struct error *error);
int options_read_jobs(const struct options *options, size_t *jobs, struct error *error);
int options_read_max_trials(const struct options *options, size_t *trials, struct error *error);

/*
 * The start of a line for a user, which runs a command of its own in the same jar: "belljar", the
 * @subcommand, and the options. That and @stage may be NULL. The caller frees the line.
 */
char *options_respell(const struct options *options, const char *subcommand, const char *stage);
