#include "config/ini.h"

#include <ctype.h>
#include <stdint.h>
#include <sys/param.h>

#include "base/buf.h"
#include "base/text.h"
#include "config/config.h"

#define TAB_WIDTH 8

struct ini_reader {
	struct ini *ini;
	char *rest;	   /* the lines not yet read, or NULL */
	unsigned int read; /* how many have been */
	size_t key_depth;  /* the indentation of the last key, in columns */
	size_t margin;	   /* that of its first continuation line, in bytes */
	bool verbatim;	   /* this `run` has opened a quote or a here-document */
	bool joined;	   /* its last line ended in a backslash */
};

static char *read_line(struct ini_reader *reader)
{
	reader->read++;
	return strsep(&reader->rest, "\n");
}

static char *tidy(char *line)
{
	decode_spaces(line);

	size_t len = strlen(line);

	while (len && isspace((unsigned char)line[len - 1]))
		line[--len] = '\0';
	return line;
}

static bool ends_in_backslash(const char *text)
{
	size_t len = strlen(text), count = 0;

	while (count < len && text[len - 1 - count] == '\\')
		count++;
	return count % 2;
}

/* The line that starts with @text, joined as a shell would join it. The caller frees it. */
static char *read_joined(struct ini_reader *reader, const char *text)
{
	struct buf line = { 0 };

	buf_add_text(&line, text);

	char first = line.data[strspn(line.data, BLANKS)];

	for (size_t start = 0;
	     first != '#' && first != ';' && ends_in_backslash(line.data + start);) {
		start = line.len - 1;
		buf_truncate(&line, start);
		if (!reader->rest)
			break;
		buf_add_text(&line, tidy(read_line(reader)));
	}
	return buf_take(&line);
}

static size_t depth_of(const char *line)
{
	size_t columns = 0;

	for (; isblank((unsigned char)*line); line++)
		columns += *line == '\t' ? TAB_WIDTH - columns % TAB_WIDTH : 1;
	return columns;
}

char *ini_lower(char *text)
{
	for (char *c = text; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return text;
}

static void add_line(struct ini *ini, const char *text, size_t len)
{
	struct ini_entry *entry = &ini->items[ini->len - 1];

	*LIST_ADD(&entry->lines) = (struct ini_line){ xstrndup(text, len), ini->number };
}

static void add_entry(struct ini *ini, bool is_header, const char *name, size_t len)
{
	*LIST_ADD(ini) =
		(struct ini_entry){ ini->number, is_header, ini_lower(xstrndup(name, len)) };
}

static int read_header(struct ini *ini, const char *text, struct error *error)
{
	const char *name = text + 1 + strspn(text + 1, BLANKS);
	const char *end = strchr(name, ']');
	size_t len = strcspn(name, BLANKS "]");

	if (!end) {
		error_set(error, 0, "this header lacks its end");
		return error_remedy(error, "close it with ]");
	}

	const char *after = end + 1 + strspn(end + 1, BLANKS);

	if (*after && *after != '#' && *after != ';') {
		error_set(error, 0, "text follows the header's ]");
		return error_remedy(error, "put each key on a line of its own");
	}
	add_entry(ini, true, name, len);
	add_line(ini, name + len, end - name - len);
	return 0;
}

static int read_key(struct ini *ini, const char *text, struct error *error)
{
	size_t len = strcspn(text, BLANKS "=:");
	const char *sign = text + len + strspn(text + len, BLANKS);

	if (!len || (*sign != '=' && *sign != ':')) {
		error_set(error, 0, "'%.60s' is neither KEY = VALUE nor a [header]", text);
		return error_remedy(error, "to continue the line above, indent this one deeper");
	}

	const char *value = sign + 1 + strspn(sign + 1, BLANKS);

	add_entry(ini, false, text, len);
	add_line(ini, value, strlen(value));
	return 0;
}

static bool is_in_run(const struct ini_reader *reader)
{
	const struct ini *ini = reader->ini;

	return ini->len && !ini->items[ini->len - 1].is_header &&
	       streq(ini->items[ini->len - 1].name, "run");
}

/*
 * Whether a line of `run` seems to leave a quote or a here-document open. A guess will do: the
 * shell has the last word on every line that is passed on as it stands.
 */
static bool opens_text(const char *line)
{
	const char *start = line + strspn(line, BLANKS);
	char quote = 0;

	for (const char *c = start; *start != ';' && *c; c++) {
		if (!quote && *c == '#' && (c == start || isblank((unsigned char)c[-1])))
			break;
		if (quote != '\'' && text_after(c, "<<") && !isdigit((unsigned char)c[2]) &&
		    (!quote || strstr(start, "$(")))
			return true;
		if (*c == '\\' && quote != '\'')
			c += c[1] != '\0';
		else if (quote ? *c == quote : *c == '"' || *c == '\'')
			quote ^= *c;
	}
	return quote;
}

/* "timeout = 5" and "[stage x]" make no sense in a value; "TIMEOUT=5" and "[ -f x ]" do. */
static bool is_plainly_entry(const struct ini_reader *reader, const char *line)
{
	const struct ini_entry *open = &reader->ini->items[reader->ini->len - 1];
	size_t indent = strspn(line, BLANKS);
	bool is_header = line[indent] == '[';
	const char *start = line + indent + is_header;
	size_t len = strcspn(start, BLANKS "=:]");
	const char *sign = start + len + strspn(start + len, BLANKS);
	AUTO_FREE char *name = ini_lower(xstrndup(start, len));

	if (!(is_header ? config_is_header(name) : config_is_key(name)))
		return false;
	if (is_header)
		return !reader->verbatim || indent < reader->margin;
	/* Once `run` has several lines, they may be a program in any language. */
	if ((*sign != '=' && *sign != ':') ||
	    (is_in_run(reader) && (reader->margin || reader->verbatim)))
		return false;
	if (sign > start + len)
		return true;
	if (*sign == ':')
		return strchr(BLANKS, sign[1]);
	/* Scripts have variables of these names, as in `dir=$(mktemp -d)`. */
	if (streq(name, "dir") || streq(name, "cache"))
		return false;
	return !reader->margin && text_after(start, name) && *open->lines.items[0].text;
}

static bool is_continuation(const struct ini_reader *reader, const char *line)
{
	const struct ini *ini = reader->ini;

	return ini->len && !ini->items[ini->len - 1].is_header &&
	       depth_of(line) > reader->key_depth && !is_plainly_entry(reader, line);
}

static void add_continuation(struct ini_reader *reader, const char *line, size_t indent)
{
	reader->margin = reader->margin ?: indent;
	line = decode_skip_indent(line, reader->margin ?: SIZE_MAX);
	add_line(reader->ini, line, strlen(line));
}

/* Takes a line that may be a program's text just as it is @written, and says if it was one. */
static bool take_verbatim(struct ini_reader *reader, const char *written, const char *line)
{
	if (!is_in_run(reader) || !(reader->verbatim || opens_text(line)) ||
	    (*line && !reader->joined && !is_continuation(reader, line)))
		return false;
	reader->verbatim = true;
	reader->joined = ends_in_backslash(line) && !strchr("#;", line[strspn(line, BLANKS)]);
	add_continuation(reader, written, strspn(line, BLANKS));
	return true;
}

static int take_line(struct ini_reader *reader, const char *line, struct error *error)
{
	size_t indent = strspn(line, BLANKS);
	const char *text = line + indent;
	bool continues = *text && is_continuation(reader, line);

	/* Among the lines of a program only the shell's grammar tells a comment from text. */
	if (strchr("#;", *text) && !(continues && reader->margin && is_in_run(reader)))
		return 0;
	if (continues) {
		add_continuation(reader, line, indent);
	} else {
		*reader = (struct ini_reader){ reader->ini, reader->rest, reader->read,
					       depth_of(line) };
		if ((*text == '[' ? read_header : read_key)(reader->ini, text, error) < 0)
			return -1;
	}
	reader->verbatim |= is_in_run(reader) && opens_text(text);
	return 0;
}

int ini_read(struct ini *ini, const char *bytes, size_t len, struct error *error)
{
	AUTO_BUF struct buf text = { 0 };

	decode_text(bytes, len, &text);
	if (strlen(text.data) < text.len) {
		ini->number = 1;
		for (const char *c = text.data; *c; c++)
			ini->number += *c == '\n';
		error_set(error, 0, "a NUL byte has no place in a text file");
		return error_remedy(error, "save the file as UTF-8");
	}

	for (struct ini_reader reader = { ini, text.data }; reader.rest;) {
		const char *written = read_line(&reader);
		AUTO_FREE char *start = tidy(xstrdup(written));

		ini->number = reader.read;
		if (take_verbatim(&reader, written, start))
			continue;

		AUTO_FREE char *line = read_joined(&reader, start);

		if (take_line(&reader, line, error) < 0)
			return -1;
	}
	return 0;
}

void ini_clear(struct ini *ini)
{
	FOR_EACH(entry, ini) {
		FOR_EACH(line, &entry->lines)
			free(line->text);
		free(entry->lines.items);
		free(entry->name);
	}
	free(ini->items);
	*ini = (struct ini){ 0 };
}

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

int ini_split(const char *line, struct strv *words, struct strv *spellings, struct error *error)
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
