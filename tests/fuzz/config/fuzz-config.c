/* Any bytes are either a belljar.ini whose stages have commands, or an error that names a line. */
#include <stdint.h>

#include "base/text.h"
#include "config/script.h"

/* Stands in for the shell. */
static int judge(const char *text, struct error *error)
{
	(void)error;
	return (int)(strlen(text) % (SYNTAX_BROKEN + 1));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CONFIG struct config config = { .folder = xstrdup("/project") };
	AUTO_ERROR struct error error = { 0 };
	char argument[] = "-x";
	char *const args[] = { argument, NULL };

	if (config_parse(&config, "file", (const char *)data, size, &error) < 0) {
		if (!text_after(error.what, "file:"))
			abort();
		return 0;
	}
	FOR_EACH(stage, &config.stages) {
		AUTO_SETTINGS struct settings settings = { 0 };
		AUTO_STRV struct strv argv = { 0 };

		if (config_settings(&config, stage->name, &stage->settings, &settings, &error) <
			    0 ||
		    (script_command(&stage->run, args, judge, &argv, &error) < 0 &&
		     !text_after(error.what, "file:")))
			abort();
	}
	return 0;
}
