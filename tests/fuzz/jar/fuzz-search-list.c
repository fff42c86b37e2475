#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"
#include "jar/filter/calls/search-list.h"

/* Each line is a question. Its first byte chooses the rest. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char longest[] = "a.b.c";
	char *domains[] = { longest, longest + 2, longest + 4 };
	const struct host_files files = { .domains = { domains, ARRAY_SIZE(domains) }, .dots = 2 };
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	struct search_history history = { 0 };

	for (char *line, *rest = text; (line = strsep(&rest, "\n")) && *line && line[1];) {
		struct dns_exchange question = { .type = *line & 1 };

		snprintf(question.name, sizeof(question.name), "%s", line + 1);
		search_list_undo(&history, &files, &question, *line & 2, *line & 4);
		if (!*question.name || !text_after(line + 1, question.name))
			abort();
	}
	for (size_t i = 0; i < RECENT_LOOKUPS; i++)
		free(history.recent[i].name);
	return 0;
}
