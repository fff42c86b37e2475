#include <ctype.h>

#include "base/sha1.h"
#include "plan/secrets/redact.h"
#include "plan/secrets/span.h"

/* The part to drop of the authority that follows @scheme and "://". */
static struct span find_login(struct span scheme)
{
	const char *start = scheme.end + strlen("://");
	const char *at = memrchr(start, '@', strcspn(start, "/\"<>\r\n" BLANKS));
	const char *colon = at ? memchr(start, ':', at - start) : NULL;

	if (!at || text_after(colon ? colon + 1 : start, "${"))
		return (struct span){ start, start };
	if (ends_in(scheme, "http") || ends_in(scheme, "https"))
		return (struct span){ start, at + 1 };
	return (struct span){ colon ?: at, at };
}

char *redact_urls(const char *text)
{
	AUTO_BUF struct buf out = { 0 };
	const char *from = text;

	/* JSON is full of colons, and most texts are ruled out far sooner by this. */
	if (!strchr(text, '@'))
		return NULL;
	for (const char *c = text; (c = strstr(c, "://")); c++) {
		struct span login = find_login((struct span){ text, c });

		if (length(login))
			skip(&out, &from, login);
	}
	return finish(&out, text, from);
}

static char *redact_channel_tokens(const char *text)
{
	AUTO_BUF struct buf out = { 0 };
	const char *from = text;

	if (!strstr(text, "/t/"))
		return NULL;
	for (const char *c = text; (c = strstr(c, "://"));) {
		size_t len = strcspn(c, "\"'<>,\r\n" BLANKS);
		const char *mark = memmem(c, len, "/t/", 3);
		const char *end = mark ? mark + 3 + strcspn(mark + 3, "/\"'<>,\r\n" BLANKS) : NULL;

		/* A forum's /t/TITLE/NUMBER is none. */
		if (mark && !isdigit((unsigned char)end[*end == '/']) && !text_after(mark, "/t/$"))
			skip(&out, &from, (struct span){ mark, end });
		c += len;
	}
	return finish(&out, text, from);
}

char *redact_channels(const char *text)
{
	return chain(text, redact_urls, redact_channel_tokens);
}

char *redact_npm_index(const char *text)
{
	AUTO_FREE char *redacted = redact_urls(text);
	AUTO_BUF struct buf out = { 0 };
	char *rest = redacted;

	for (const char *line; (line = strsep(&rest, "\n"));) {
		const char *tab = strchr(line, '\t');

		if (tab) {
			buf_add_char(&out, '\n');
			sha1_add_hex(&out, tab + 1, strlen(tab + 1));
			buf_add_text(&out, tab);
		}
	}
	return redacted ? buf_take(&out) : NULL;
}
