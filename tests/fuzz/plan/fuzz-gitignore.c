/* Any text as a .gitignore that the command wrote, and its last line as a path. */
#include <assert.h>

#include "base/text.h"
#include "plan/git/gitignore.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup(size ? (const char *)data : "", size);
	const char *path = strrchr(text, '\n') ? strrchr(text, '\n') + 1 : text;
	AUTO(gitignore_clear) struct gitignore rules = { 0 };

	gitignore_parse(&rules, text);

	const struct gitignore_rule *as_file = gitignore_match(&rules, path, false);

	assert(!as_file || gitignore_match(&rules, path, true) >= as_file);
	gitignore_parse(&rules, "!*");
	assert(gitignore_match(&rules, path, false)->negated);
	return 0;
}
