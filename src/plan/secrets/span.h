/* What the redactors share: pieces of a text, and a copy that leaves some out. */
#pragma once

#include "base/buf.h"
#include "base/text.h"

#define BLANKS " \t"

struct span {
	const char *start, *end;
};

static inline size_t length(struct span span)
{
	return span.end - span.start;
}

static inline bool ends_in(struct span span, const char *word)
{
	size_t len = strlen(word);

	return length(span) >= len && (span.end[-1] | ' ') == (word[len - 1] | ' ') &&
	       strncasecmp(span.end - len, word, len) == 0;
}

/* Appends the text from *@from up to @cut, and moves *@from behind that. */
static inline void skip(struct buf *out, const char **from, struct span cut)
{
	buf_add(out, *from, cut.start - *from);
	*from = cut.end;
}

static inline char *finish(struct buf *out, const char *text, const char *from)
{
	if (from == text)
		return NULL;
	buf_add_text(out, from);
	return buf_take(out);
}

/* Returns whether it changed *@text. */
static inline bool replace(char **text, char *(*redact)(const char *))
{
	char *redacted = *text ? redact(*text) : NULL;

	if (redacted) {
		wipe_and_free(*text);
		*text = redacted;
	}
	return redacted;
}

static inline char *chain(const char *text, char *(*first)(const char *),
			  char *(*second)(const char *))
{
	char *redacted = first(text);

	replace(&redacted, second);
	return redacted ?: second(text);
}
