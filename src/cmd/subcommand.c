#include "cmd/subcommand.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/say.h"
#include "base/text.h"

#define CONFIG "config no-config options-fd "
#define JAR "* " CONFIG

/* clang-format off */
const struct subcommand subcommands[] = {
	{ "run", "[OPTIONS] [--] COMMAND [ARG...]", "run a command in a jar",
	  JAR "record quiet shell-on-failure watch blame max-trials stage", OPERANDS_COMMAND, cmd_run },
	{ "stage", "[OPTIONS] (NAME... | --all | --list) [-- ARG...]",
	  "run stages of belljar.ini, each in a jar of its own",
	  JAR "record quiet shell-on-failure watch blame max-trials json all list jobs shard junit "
	  "keep-going",
	  OPERANDS_NAMES, cmd_stage },
	{ "prepare", "[NAME...]", "fetch dependencies, outside the jar",
	  CONFIG "quiet", OPERANDS_NAMES, cmd_prepare },
	{ "shell", "[OPTIONS] [NAME]", "open a shell in a jar",
	  JAR "record quiet", OPERANDS_NAMES, cmd_shell },
	{ "explain", "[OPTIONS] [NAME] [-- COMMAND [ARG...]]", "print the plan, and run nothing",
	  JAR "json", OPERANDS_NAMES, cmd_explain },
	{ "init", "", "write a starter belljar.ini", "", OPERANDS_NONE, cmd_init },
	{ "clean", "[OPTIONS]", "delete this workspace's caches",
	  CONFIG "workspace quiet", OPERANDS_NONE, cmd_clean },
	{ "compare", "[OPTIONS] (NAME | -- COMMAND [ARG...])",
	  "run a suite outside and inside, and list the tests that differ",
	  JAR "json stage", OPERANDS_NAMES, cmd_compare },
	{ "why", "[OPTIONS] (NAME | -- COMMAND [ARG...])", "find what a command needs from the host",
	  JAR "jobs max-trials stage", OPERANDS_NAMES, cmd_why },
	{ "doctor", "[OPTIONS]", "try each step of the set-up, and say how to mend what fails",
	  JAR "json", OPERANDS_NONE, cmd_doctor },
	{ "selftest", "[OPTIONS]", "prove the seal on this host",
	  /* Other settings would open the jar that is to be proved shut, or change its report. */
	  "seal proc workspace-mode tmpfs-size timeout record quiet", OPERANDS_NAMES, cmd_selftest },
	{ "verify", "FILE", "work out a record's verdict again", "", OPERANDS_NAMES, cmd_verify },
	{ NULL },
};
/* clang-format on */

bool subcommand_takes(const struct subcommand *subcommand, const char *option)
{
	AUTO_STRV struct strv names = { 0 };

	strv_split(&names, subcommand->options, ' ');
	return strv_has(&names, option) || (setting_find(option) && strv_has(&names, "*")) ||
	       streq(option, "help") || streq(option, "version");
}

int output_print(const struct buf *text)
{
	if (fd_write_all(STDOUT_FILENO, text->data, text->len) == 0)
		return 0;
	say("cannot write to standard output: %s; send it elsewhere", strerror(errno));
	return EXIT_BELLJAR;
}
