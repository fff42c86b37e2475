#include <string.h>

#include "frameworks/test-command.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	AUTO_FREE char *script = xasprintf("%s pytest %s", text, text);
	char *argv[] = { (char *)"sh", (char *)"-c", script, (char *)"sh", (char *)"-x", NULL };
	struct test_calls calls = test_command_find(argv, "/nowhere");
	AUTO_STRV struct strv out = { 0 };

	test_command_rewrite(argv, "/nowhere", "kit", NULL, &out);
	/* A script without a call stays as it is, and no other does. */
	if (out.len != 5 || !strcmp(out.items[2], script) != !calls.len)
		abort();
	free(calls.items);
	return 0;
}
