/* The subcommands. Each has a file, and an entry function that prints and gives the exit status. */
#pragma once

#include "base/buf.h"
#include "cmd/options.h"

enum operands {
	OPERANDS_NONE,
	OPERANDS_COMMAND, /* the first word that is no option starts the command */
	OPERANDS_NAMES,	  /* names among the options, then perhaps "--" and a command */
};

struct subcommand {
	const char *name;
	const char *usage; /* what follows the name */
	const char *help;
	const char *options; /* their names, with spaces between; "*" stands for every setting */
	enum operands operands;
	int (*main)(const struct options *options);
};

/* Ends in a row without a name. */
extern const struct subcommand subcommands[];

bool subcommand_takes(const struct subcommand *subcommand, const char *option);

/* Writes @text to standard output. Returns 0, or says why not and returns EXIT_BELLJAR. */
int output_print(const struct buf *text);

/* Reports a mistake in the options of `run`, in its record too. */
int cmd_run_refuse(const struct options *options, struct error *error);

int cmd_run(const struct options *options);
int cmd_stage(const struct options *options);
int cmd_prepare(const struct options *options);
int cmd_shell(const struct options *options);
int cmd_explain(const struct options *options);
int cmd_init(const struct options *options);
int cmd_clean(const struct options *options);
int cmd_compare(const struct options *options);
int cmd_why(const struct options *options);
int cmd_doctor(const struct options *options);
int cmd_selftest(const struct options *options);
int cmd_verify(const struct options *options);
