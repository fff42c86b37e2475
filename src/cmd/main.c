#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/say.h"
#include "base/text.h"
#include "cmd/help.h"
#include "cmd/print.h"
#include "cmd/stage/stage.h"
#include "proxy/proxy-main.h"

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

static int print_version(void)
{
	AUTO_BUF struct buf line = { 0 };

	buf_add_text(&line, "belljar " BELLJAR_VERSION "\n");
	return output_print(&line);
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
	bool named = argc > 1 && argv[1][0] != '-';

	if (argc < 1 || fill_standard_streams() < 0)
		return EXIT_BELLJAR;
	/* Threads may still be looking names up, so no exit handler must run. */
	if (argc == 1 && streq(argv[0], PROXY_NAME))
		_exit(proxy_main());

	const struct subcommand *subcommand = find_subcommand(named ? argv[1] : "run", &error);

	if (!subcommand)
		return say_error(&error);
	if (options_parse(&options, subcommand, argv + 1 + named, &error) < 0)
		return refuse(subcommand, &options, &error);
	if (options.help)
		return help_print(subcommand, !named);
	if (options.version)
		return print_version();
	return subcommand->main(&options);
}
