/* The readers of values, which random bytes seldom reach through a whole file. */
#include <stdint.h>

#include "config/ini.h"
#include "config/script.h"
#include "config/typos.h"

/* Stands in for the shell, with any answer that a shell could give. */
static int judge(const char *text, struct error *error)
{
	unsigned int sum = 0;

	(void)error;
	while (*text)
		sum += (unsigned char)*text++;
	return (int)(sum % (SYNTAX_BROKEN + 1));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup(size ? (const char *)data : "", size);
	AUTO_ERROR struct error error = { 0 };
	AUTO_STRV struct strv words = { 0 };
	AUTO_STRV struct strv spellings = { 0 };
	AUTO_STRV struct strv argv = { 0 };
	struct script script = { text };

	ini_split(text, &words, &spellings, &error);
	FOR_EACH(spelling, &spellings) {
		typos_check_spelling(*spelling, &error);
		typos_check_assignment(*spelling, spelling[1], &error);
	}
	strv_split(&script.origins, text, '\n');
	if (script_check(text, &error) == 0)
		script_command(&(struct scripts){ &script, 1 }, words.items, judge, &argv, &error);
	strv_clear(&script.origins);
	free(script.program);
	return 0;
}
