/* belljar clean: deletes the caches of the workspace, and of any that a stage has to itself. */
#include "base/say.h"
#include "base/text.h"
#include "cache/store.h"
#include "cmd/subcommand.h"
#include "config/config.h"
#include "plan/caches.h"

static int clean(const struct options *options, const struct config *config, const char *stage,
		 struct strv *done, struct cleaned *cleaned, struct error *error)
{
	AUTO_SETTINGS struct settings settings = { 0 };
	AUTO_PLAN struct plan plan = { 0 };

	if (config_settings(config, stage, &options->settings, &settings, error) < 0)
		return -1;

	/* No other setting has a say, so none may stand in the way. */
	const struct settings place = { .workspace = settings.workspace };

	if (plan_sketch(&plan, &(struct invocation){ &place, NULL, config->folder }, error) < 0 ||
	    caches_find_shelf(&plan, error) < 0)
		return -1;
	if (strv_has(done, plan.shelf))
		return 0;
	strv_add(done, plan.shelf);
	return store_clean(&plan, cleaned, error);
}

int cmd_clean(const struct options *options)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_CONFIG struct config config = { 0 };
	AUTO_STRV struct strv done = { 0 };
	struct cleaned cleaned = { 0 };
	int result = config_load(&config, options->config, options->no_config, &error)
			     ?: clean(options, &config, NULL, &done, &cleaned, &error);

	FOR_EACH(stage, &config.stages)
		result = result ?: clean(options, &config, stage->name, &done, &cleaned, &error);

	AUTO_FREE char *size = text_size(cleaned.bytes);

	if (cleaned.caches && !options->quiet)
		say("deleted %zu cache%s, %s", cleaned.caches, text_plural(cleaned.caches), size);
	else if (result == 0 && !options->quiet)
		say("this workspace has no caches");
	return result < 0 ? say_error(&error) : 0;
}
