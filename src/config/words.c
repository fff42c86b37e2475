#include "config/words.h"

#include <ctype.h>
#include <sys/param.h>

#include "base/buf.h"
#include "base/text.h"

static bool ends_word(char c)
{
	return !c || isblank((unsigned char)c);
}

static int check_variable(const char *c, struct error *error)
{
	if (*c != '$' || !(isalpha((unsigned char)c[1]) || c[1] == '{' || c[1] == '('))
		return 0;
	error_set(error, 0, "%.*s is not expanded here: only `run` goes to a shell",
		  (int)MIN(strcspn(c, " \t\"/:"), 60), c);
	return error_remedy(error, "write ~ for the home, `env = NAME` to pass a variable on, "
				   "or single quotes for a plain $");
}

/* Checks a character outside quotes. */
static int check_bare(const char *c, bool starts_word, struct error *error)
{
	uint32_t point;

	if (*c == ',' && ends_word(c[1])) {
		error_set(error, 0, "a word ends in a comma");
		return error_remedy(error, "part words with spaces alone, or quote the comma");
	}
	if (*c == '=' && starts_word && ends_word(c[1])) {
		error_set(error, 0, "a lone = stands in a value");
		return error_remedy(error, "indent a key like the key above it, and write "
					   "NAME=VALUE without spaces");
	}
	if (starts_word && text_utf8(c, &point) && point >= 0x2018 && point <= 0x201f) {
		error_set(error, 0, "a word starts with the typographic quote %.3s", c);
		return error_remedy(error, "use \" or '");
	}
	return check_variable(c, error);
}

/* Reads the word at *@cursor, and moves that behind it. */
static int read_word(const char **cursor, struct buf *word, struct buf *spelling,
		     struct error *error)
{
	const char *c = *cursor;
	char quote = 0;

	for (; quote ? *c : !ends_word(*c); c++) {
		if (quote ? *c == quote : *c == '"' || *c == '\'') {
			quote ^= *c;
			continue;
		}

		bool escapes =
			*c == '\\' && c[1] && (!quote || (quote == '"' && strchr("\"\\$`", c[1])));

		/* A backslash before an ordinary character quotes nothing. */
		if (quote || (escapes && strchr(" \t\"'\\$#;,=:[]()&", c[1])))
			buf_add_char(spelling, '_');
		else
			buf_add(spelling, c, 1 + escapes);
		if (escapes)
			c++;
		else if (quote ? quote == '"' && check_variable(c, error) < 0
			       : check_bare(c, c == *cursor, error) < 0)
			return -1;
		buf_add_char(word, *c);
	}
	*cursor = c;
	if (!quote)
		return 0;
	error_set(error, 0, "the quote %c is never closed", quote);
	return error_remedy(error, "close it on the same line, or write \\%c for the character",
			    quote);
}

int words_split(const char *line, struct strv *words, struct strv *spellings, struct error *error)
{
	for (;;) {
		AUTO_BUF struct buf word = { 0 };
		AUTO_BUF struct buf spelling = { 0 };

		line += strspn(line, " \t");
		if (!*line || *line == '#' || *line == ';')
			return 0;
		if (read_word(&line, &word, &spelling, error) < 0)
			return -1;
		strv_take(words, buf_take(&word));
		if (spellings)
			strv_take(spellings, buf_take(&spelling));
	}
}
