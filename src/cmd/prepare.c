/* belljar prepare: the one step that runs outside the jar. */
#include <strings.h>

#include "base/clock.h"
#include "base/say.h"
#include "cmd/subcommand.h"
#include "cmd/unsealed.h"
#include "config/config.h"
#include "config/script.h"

/* Adds to @wanted each of @names, and the name of each stage that one of them needs. */
static int add_wanted(const struct config *config, const struct strv *names, struct strv *wanted,
		      struct error *error)
{
	AUTO_FREE bool *chosen = xcalloc(config->stages.len + 1, sizeof(bool));

	FOR_EACH(name, names) {
		const struct section *stage = config_stage(config, *name, error);

		if (!stage)
			return -1;
		chosen[stage - config->stages.items] = true;
	}
	config_add_needs(config, chosen);
	for (size_t i = 0; i < config->stages.len; i++)
		if (chosen[i])
			strv_add(wanted, config->stages.items[i].name);
	return 0;
}

static bool is_wanted(const struct section *section, const struct strv *wanted)
{
	FOR_EACH(name, wanted)
		if (strcasecmp(*name, section->name) == 0)
			return true;
	return !wanted->len || !*section->name;
}

static void announce(const struct script *run)
{
	AUTO_STRV struct strv lines = { 0 };

	strv_split(&lines, run->text, '\n');
	FOR_EACH(line, &lines)
		say("%s %s", line == lines.items ? "$" : ">", *line);
}

/* Returns the exit status of the first line that fails, or -1. */
static int run_section(const struct section *section, bool quiet, struct error *error)
{
	AUTO_SETTINGS struct settings settings = { 0 };
	uint64_t started = clock_now();

	settings_apply(&settings, &section->settings);

	uint64_t limit = settings.timeout;

	FOR_EACH(run, &section->run) {
		AUTO_STRV struct strv argv = { 0 };
		uint64_t spent = clock_now() - started;

		if (!quiet)
			announce(run);
		if (limit)
			settings.timeout = spent < limit ? limit - spent : 1;
		if (script_command(&(struct scripts){ run, 1 }, NULL, syntax_ask_shell, &argv,
				   error) < 0)
			return -1;

		int status = unsealed_run(argv.items, &settings, error);

		if (status > 0)
			say("%s: prepare stopped here, with status %d%s", run->origins.items[0],
			    status,
			    limit && clock_now() - started >= limit ? ": it ran out of time" : "");
		if (status)
			return status;
	}
	return 0;
}

/* A syntax error should not come to light after half of the downloads. */
static int check_sections(const struct sections *sections, const struct strv *wanted,
			  struct error *error)
{
	FOR_EACH(section, sections) {
		AUTO_STRV struct strv argv = { 0 };

		if (is_wanted(section, wanted) &&
		    script_command(&section->run, NULL, syntax_ask_shell, &argv, error) < 0)
			return -1;
	}
	return 0;
}

int cmd_prepare(const struct options *options)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_CONFIG struct config config = { 0 };
	AUTO_STRV struct strv wanted = { 0 };
	bool began = false;

	if (options->command.len) {
		error_set(&error, 0, "prepare takes no command");
		error_remedy(&error, "put it in " CONFIG_NAME ", as `run = ...` under [prepare]");
		return say_error(&error);
	}
	if (config_load(&config, options->config, options->no_config, &error) < 0 ||
	    config_require(&config, &error) < 0 ||
	    add_wanted(&config, &options->names, &wanted, &error) < 0 ||
	    check_sections(&config.prepares, &wanted, &error) < 0 ||
	    config_enter(&config, &error) < 0)
		return say_error(&error);

	FOR_EACH(section, &config.prepares) {
		if (!is_wanted(section, &wanted))
			continue;
		if (!began)
			say("prepare runs outside the jar, with your network, files and variables");
		began = true;

		int status = run_section(section, options->quiet, &error);

		if (status)
			return status < 0 ? say_error(&error) : status;
	}
	if (!began && !options->quiet)
		say("nothing to prepare: %s has no [prepare] section%s", config.path,
		    config.prepares.len ? " for these stages" : "");
	return 0;
}
