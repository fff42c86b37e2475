/* git's index and config, and the redactors. A config must read back as it was written. */
#include "base/text.h"
#include "plan/git/git.h"
#include "plan/secrets/redact.h"

static void check_config(const char *text)
{
	AUTO_GIT_CONFIG struct git_config first = { 0 }, second = { 0 };

	git_config_parse(&first, text);

	AUTO_FREE char *written = git_config_format(&first);

	if (!git_config_parse(&second, written) || first.len != second.len)
		abort();
	for (size_t i = 0; i < first.len; i++)
		if (!streq(first.items[i].value ?: "true", second.items[i].value ?: "true"))
			abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	AUTO_GIT_INDEX struct git_index index = { 0 };

	git_index_start(&index, data, size, 20);
	git_index_has(&index, "\xff");
	check_config(text);
	free(redact_settings(text));
	free(redact_any(text));
	free(redact_git_config(text));
	free(redact_npm_index(text));
	return 0;
}
