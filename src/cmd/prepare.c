/* belljar prepare: fetches dependencies, outside the jar. */
#include <string.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/say.h"
#include "cmd/run.h"
#include "cmd/subcommand.h"
#include "cmd/unsealed.h"
#include "config/script.h"
#include "report/report.h"

/* Sets @wanted for each [prepare] section that @names, or the stages that they need, call for. */
static int choose_sections(const struct config *config, const struct strv *names, bool *wanted,
			   struct error *error)
{
	AUTO_FREE bool *stages = config_choose(config, names, error);

	if (!stages)
		return -1;
	for (size_t i = 0; i < config->prepares.len; i++) {
		const struct section *section = &config->prepares.items[i];
		AUTO_STRV struct strv argv = { 0 };

		wanted[i] = !names->len || !*section->name;
		for (size_t j = 0; j < config->stages.len; j++)
			wanted[i] |= stages[j] &&
				     !strcasecmp(config->stages.items[j].name, section->name);
		/* A syntax error should not come to light after half of the downloads. */
		if (wanted[i] &&
		    script_command(&section->run, NULL, syntax_ask_shell, &argv, error) < 0)
			return -1;
	}
	return 0;
}

static void announce(const struct script *run)
{
	AUTO_STRV struct strv lines = { 0 };

	strv_split(&lines, run->text, '\n');
	FOR_EACH(line, &lines)
		say("%s %s", line == lines.items ? "$" : ">", *line);
}

/* Returns the exit status of the first line that fails, or -1. */
static int run_section(const struct config *config, const struct section *section, bool quiet,
		       struct error *error)
{
	AUTO_SETTINGS struct settings settings = { 0 };
	uint64_t started = clock_now();

	settings_apply(&settings, &section->settings);

	uint64_t limit = settings.timeout;
	AUTO_FREE char *dir = section->dir.len ? config_find_dir(section->dir.items, error) : NULL;

	if (error->what || enter_folder(dir ?: config->folder, error) < 0)
		return -1;
	if (dir && !quiet)
		say("in %s:", path_below(dir, config->folder) ?: dir);
	FOR_EACH(run, &section->run) {
		AUTO_STRV struct strv argv = { 0 };
		AUTO(leaks_clear) struct leaks running = { 0 };
		uint64_t spent = clock_now() - started;

		if (!quiet)
			announce(run);
		if (limit)
			settings.timeout = spent < limit ? limit - spent : 1;
		if (script_command(&(struct scripts){ run, 1 }, NULL, syntax_ask_shell, &argv,
				   error) < 0)
			return -1;

		int status = unsealed_run(argv.items, &settings, &running, error);

		if (status > 0)
			say("%s: prepare stopped here, with status %d%s", run->origins.items[0],
			    status,
			    limit && clock_now() - started >= limit ? ": it ran out of time" : "");
		if (running.len)
			report_running(&running);
		if (status)
			return status;
	}
	return 0;
}

int cmd_prepare(const struct options *options)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_CONFIG struct config config = { 0 };
	bool began = false;

	if (options->command.len) {
		error_set(&error, 0, "prepare takes no command");
		error_remedy(&error, "put it in " CONFIG_NAME ", as `run = ...` under [prepare]");
		return say_error(&error);
	}
	if (config_load(&config, options->config, options->no_config, &error) < 0 ||
	    config_require(&config, &error) < 0)
		return say_error(&error);

	AUTO_FREE bool *wanted = xcalloc(config.prepares.len + 1, sizeof(bool));

	if (choose_sections(&config, &options->names, wanted, &error) < 0)
		return say_error(&error);
	FOR_EACH(section, &config.prepares) {
		if (!wanted[section - config.prepares.items])
			continue;
		if (!began)
			say("prepare runs outside the jar, with your network, files and variables");
		began = true;

		int status = run_section(&config, section, options->quiet, &error);

		if (status)
			return status < 0 ? say_error(&error) : status;
	}
	if (!began && !options->quiet)
		say("nothing to prepare: %s has no [prepare] section%s", config.path,
		    config.prepares.len ? " for these stages" : "");
	return 0;
}
