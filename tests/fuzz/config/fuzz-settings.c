/* Any text as the value of any setting, and as something to show. */
#include <assert.h>

#include "base/text.h"
#include "config/settings.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup(size ? (const char *)data : "", size);
	AUTO_FREE char *word = text_shell_word(text);
	AUTO(assignments_clear) struct assignments layer = { 0 };
	AUTO_SETTINGS struct settings settings = { 0 };

	assert(*word && !strpbrk(word, "\n\033"));
	for (const struct setting *setting = settings_table; setting->name; setting++) {
		AUTO_ERROR struct error error = { 0 };

		if (assignments_add(&layer, setting, text, "/", NULL, &error) < 0)
			assert(error.what && error.remedy);
	}
	settings_apply(&settings, &layer);
	return 0;
}
