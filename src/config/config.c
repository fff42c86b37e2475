#include "config/config.h"

#include <errno.h>
#include <unistd.h>

#include "base/path.h"
#include "config/find.h"
#include "config/script.h"
#include "config/slips.h"

int config_load(struct config *config, const char *file, bool none, struct error *error)
{
	AUTO_BUF struct buf bytes = { 0 };

	if (none && file)
		return error_set(error, 0, "--config and --no-config contradict each other");
	if (none)
		return 0;

	AUTO_FREE char *cwd = getcwd(NULL, 0);

	if (!cwd)
		return error_set(error, errno, "cannot find the current folder");
	if (file ? find_named(config, cwd, file, &bytes, error) < 0
		 : find_upward(config, cwd, &bytes, error) < 0)
		return -1;
	if (!config->path)
		return 0;

	const char *label = file ?: path_below(config->path, cwd) ?: config->path;

	if (config_parse(config, label, buf_text(&bytes), bytes.len, error) < 0)
		return -1;
	FOR_EACH(doubt, &config->doubts) {
		const struct value value = { doubt->text, config->folder, doubt->origin };

		if (slips_check_path(doubt->key, &value, doubt->spelling, error) < 0)
			return -1;
	}
	return 0;
}

static void section_clear(struct section *section)
{
	free(section->name);
	free(section->origin);
	assignments_clear(&section->settings);
	FOR_EACH(script, &section->run) {
		free(script->text);
		free(script->program);
		strv_clear(&script->origins);
	}
	free(section->run.items);
	values_clear(&section->needs);
	free(section->earlier.items);
}

static void sections_clear(struct sections *sections)
{
	FOR_EACH(section, sections)
		section_clear(section);
	free(sections->items);
}

void config_clear(struct config *config)
{
	free(config->path);
	free(config->folder);
	section_clear(&config->sandbox);
	sections_clear(&config->prepares);
	sections_clear(&config->stages);
	free(config->by_name);
	FOR_EACH(doubt, &config->doubts) {
		free(doubt->text);
		free(doubt->origin);
		free(doubt->spelling);
	}
	free(config->doubts.items);
	*config = (struct config){ 0 };
}

int config_require(const struct config *config, struct error *error)
{
	if (config->path)
		return 0;
	error_set(error, 0, "no " CONFIG_NAME " was read, here or up to the project's top");
	return error_remedy(error, "write one with `belljar init`, or name one with --config FILE");
}

int config_settings(const struct config *config, const char *stage,
		    const struct assignments *options, struct settings *settings,
		    struct error *error)
{
	settings->file = config->path;
	settings_apply(settings, &config->sandbox.settings);
	if (stage) {
		const struct section *section = config_stage(config, stage, error);

		if (!section)
			return -1;
		settings_apply(settings, &section->settings);
	}
	settings_apply(settings, options);
	return 0;
}

int config_command(const struct config *config, const char *stage, char *const *args,
		   struct strv *argv, struct error *error)
{
	const struct section *section = config_stage(config, stage, error);

	if (!section)
		return -1;
	/* Without a shell the plan knows the program, and can show it or say why it is missing. */
	if (section->run.len == 1 && script_split(section->run.items[0].text, argv)) {
		strv_add_all(argv, args);
		return 0;
	}
	return script_command(&section->run, args, syntax_ask_shell, argv, error);
}

int config_enter(const struct config *config, struct error *error)
{
	if (config->folder && (chdir(config->folder) < 0 || setenv("PWD", config->folder, 1) < 0))
		return error_set(error, errno, "cannot enter %s", config->folder);
	return 0;
}
