/* belljar shell: a shell in the jar that a stage would get. */
#include <unistd.h>

#include "cmd/foreground.h"
#include "cmd/subcommand.h"

static int configure(struct single *single)
{
	const struct options *options = single->options;
	const char *stage = options->names.len ? options->names.items[0] : NULL;
	struct error *error = &single->outcome.error;
	AUTO_SETTINGS struct settings given = { 0 };

	if (single_configure(single, stage) < 0)
		return -1;
	if (options->names.len > 1) {
		error_set(error, 0, "a shell opens in one stage's jar");
		return error_remedy(error, "give one name, or none for the settings of [sandbox]");
	}
	/* The file's timeout is for tests, and would cut a person off in mid-thought. */
	settings_apply(&given, &options->settings);
	single->settings.timeout = given.timeout;
	return stage ? config_enter(&single->config, error) : 0;
}

int cmd_shell(const struct options *options)
{
	AUTO_SINGLE struct single single = SINGLE_INIT(options);
	AUTO_STRV struct strv argv = { 0 };
	const char *shell = getenv("SHELL");

	single.by_hand = true;
	strv_add_all(&argv, options->command.items);
	if (!argv.len)
		strv_add(&argv,
			 shell && *shell == '/' && access(shell, X_OK) == 0 ? shell : "/bin/sh");
	if (configure(&single) == 0)
		single_run(&single, argv.items);
	return single_finish(&single);
}
