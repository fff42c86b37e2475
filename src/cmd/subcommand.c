#include "cmd/subcommand.h"

#include "base/text.h"

#define JAR (OPTION_SETTINGS | OPTION_CONFIG)

/* clang-format off */
const struct subcommand subcommands[] = {
	{ "run", "[OPTIONS] [--] COMMAND [ARG...]", "run a command in a jar",
	  JAR | OPTION_RECORD | OPTION_QUIET | OPTION_SHELL, OPERANDS_COMMAND, cmd_run },
	{ "stage", "[OPTIONS] (NAME... | --all | --list) [-- ARG...]",
	  "run stages of belljar.ini, each in a jar of its own",
	  JAR | OPTION_RECORD | OPTION_QUIET | OPTION_SHELL | OPTION_JSON | OPTION_JOBS | OPTION_STAGE,
	  OPERANDS_NAMES, cmd_stage },
	{ "prepare", "[NAME...]", "fetch dependencies: the one step outside the jar",
	  OPTION_CONFIG | OPTION_QUIET, OPERANDS_NAMES, cmd_prepare },
	{ "shell", "[OPTIONS] [NAME]", "open a shell in a jar",
	  JAR | OPTION_RECORD | OPTION_QUIET, OPERANDS_NAMES, cmd_shell },
	{ "explain", "[OPTIONS] [NAME] [-- COMMAND [ARG...]]", "print the plan, and run nothing",
	  JAR | OPTION_JSON, OPERANDS_NAMES, cmd_explain },
	{ "init", "", "write a starter belljar.ini", 0, OPERANDS_NONE, cmd_init },
	{ "why", "[OPTIONS] (NAME | -- COMMAND [ARG...])", "find what a command needs from the host",
	  JAR | OPTION_JOBS | OPTION_TRIALS, OPERANDS_NAMES, cmd_why },
	{ "doctor", "[OPTIONS]", "try each step of the set-up, and say how to mend what fails",
	  JAR | OPTION_JSON, OPERANDS_NONE, cmd_doctor },
	{ "selftest", "[OPTIONS]", "prove the seal on this host",
	  OPTION_SETTINGS | OPTION_RECORD | OPTION_QUIET, OPERANDS_NAMES, cmd_selftest,
	  /* Any other would open the jar that is to be proved shut, or change what it reports. */
	  (const char *const[]){ "proc", "workspace-mode", "tmpfs-size", "timeout", NULL } },
	{ "verify", "FILE", "work out a record's verdict again", 0, OPERANDS_NAMES, cmd_verify },
	{ NULL },
};
/* clang-format on */

bool subcommand_takes_setting(const struct subcommand *subcommand, const struct setting *setting)
{
	for (const char *const *name = subcommand->settings; name && *name; name++)
		if (streq(*name, setting->name))
			return true;
	return !subcommand->settings && subcommand_takes(subcommand, OPTION_SETTINGS);
}
