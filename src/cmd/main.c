#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/say.h"
#include "base/text.h"
#include "cmd/stage/stage.h"
#include "cmd/subcommand.h"
#include "proxy/proxy-main.h"
#include "trace/tracer.h"

#define COLUMN 28
#define VERSION_LINE "belljar " BELLJAR_VERSION "\n"

static void add_option(struct buf *out, const char *name, const char *argument, const char *help)
{
	AUTO_FREE char *usage = xasprintf("--%s %s", name, argument ?: "");

	buf_printf(out, "  %-*s%s\n", COLUMN, usage, help);
}

static void add_setting(struct buf *out, const struct setting *setting)
{
	add_option(out, setting->name, setting->argument, setting->help);
	if (!setting->choices)
		return;
	buf_printf(out, "  %*s", COLUMN, "");
	for (const char *const *choice = setting->choices; *choice; choice++) {
		bool first = choice == setting->choices;

		buf_printf(out, "%s%s%s", first ? "" : ", ", *choice,
			   first && !setting_is_list(setting) ? " (default)" : "");
	}
	buf_add_char(out, '\n');
}

static void add_overview(struct buf *out)
{
	buf_add_text(
		out,
		"Usage: belljar [OPTIONS] -- COMMAND [ARG...]\n"
		"       belljar SUBCOMMAND [--help] ...\n\n"
		"Runs a test suite with no network but loopback, no secrets, a fresh home and a\n"
		"throwaway workspace, and names whatever tried to get out.\n\n"
		"Subcommands:\n");
	for (const struct subcommand *each = subcommands; each->name; each++)
		buf_printf(out, "  %-10s%s\n", each->name, each->help);
}

/* The scripts in src/completion read this, so they depend on its layout. */
static int print_help(const struct subcommand *subcommand, bool overview)
{
	AUTO_BUF struct buf out = { 0 };
	AUTO_BUF struct buf settings = { 0 };

	if (overview)
		add_overview(&out);
	else
		buf_printf(&out, "Usage: belljar %s %s\n\n%c%s.\n", subcommand->name,
			   subcommand->usage, toupper(subcommand->help[0]), subcommand->help + 1);
	for (const struct setting *setting = settings_table; setting->name; setting++)
		if (subcommand_takes(subcommand, setting->name))
			add_setting(&settings, setting);
	if (settings.len)
		buf_printf(&out, "\nSettings, which are also the keys of belljar.ini:\n%s",
			   settings.data);
	buf_add_text(&out, "\nOptions:\n");
	for (const struct option_row *row = options_table; row->name; row++)
		if (subcommand_takes(subcommand, row->name))
			add_option(&out, row->name, row->argument, row->help);
	buf_add_text(&out, "\nThe manual is `man belljar`.\n");
	return output_print(&out);
}

/* Else a descriptor of ours would take the place of one that the caller has closed. */
static int fill_standard_streams(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
			return -1;
	return 0;
}

static const struct subcommand *find_subcommand(const char *name, struct error *error)
{
	AUTO_STRV struct strv names = { 0 };

	for (const struct subcommand *subcommand = subcommands; subcommand->name; subcommand++) {
		if (streq(subcommand->name, name))
			return subcommand;
		strv_add(&names, subcommand->name);
	}

	const char *nearest = text_nearest(name, (const char *const *)names.items);
	AUTO_FREE char *word = text_shell_word(name);

	error_set(error, 0, "unknown subcommand %s", word);
	if (nearest)
		error_remedy(
			error,
			"did you mean `belljar %s`? To run a program, write: belljar -- %s ...",
			nearest, word);
	else
		error_remedy(error, "to run a program, write: belljar -- %s ...", word);
	return NULL;
}

/* Options may stand before the subcommand too. This moves its name to the front of @args. */
static void hoist_subcommand(char **args)
{
	char **operand = options_first_operand(args);
	char *name = operand ? *operand : NULL;

	for (const struct subcommand *each = subcommands; name && each->name; each++) {
		if (streq(each->name, name)) {
			memmove(args + 1, args, (operand - args) * sizeof(*args));
			*args = name;
		}
	}
}

/* A record is written however the run ends, even for a fault in the options. */
static int refuse(const struct subcommand *subcommand, const struct options *options,
		  struct error *error)
{
	if (subcommand->main == cmd_run || subcommand->main == cmd_shell)
		return cmd_run_refuse(options, error);
	if (subcommand->main == cmd_stage)
		return cmd_stage_refuse(options, error);
	return say_error(error);
}

int main(int argc, char **argv)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_OPTIONS struct options options = { 0 };

	if (argc < 1 || fill_standard_streams() < 0)
		return EXIT_BELLJAR;
	/* Threads may still be looking names up, so no exit handler must run. */
	if (argc == 1 && streq(argv[0], PROXY_NAME))
		_exit(proxy_main());
	if (streq(argv[0], TRACER_NAME))
		_exit(tracer_main(argv));
	/* If the caller left it ignored, the kernel would throw every child's status away. */
	signal(SIGCHLD, SIG_DFL);
	hoist_subcommand(argv + 1);

	bool named = argc > 1 && argv[1][0] != '-';
	const struct subcommand *subcommand = find_subcommand(named ? argv[1] : "run", &error);

	if (!subcommand)
		return say_error(&error);
	if (options_parse(&options, subcommand, argv + 1 + named, &error) < 0)
		return refuse(subcommand, &options, &error);
	if (options.help)
		return print_help(subcommand, !named);
	if (options.version)
		return output_print(&(struct buf){ (char *)VERSION_LINE, strlen(VERSION_LINE) });
	return subcommand->main(&options);
}
