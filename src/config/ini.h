/*
 * The lines of an INI file, as headers and keys, and the words of a value.
 *
 * This is not inih, which fixes two things when it is built: by default it cuts a line at 200
 * bytes, and it takes " ;" in a command for a comment. Only some distributions' builds let a
 * program change that, and each run would pay for loading one more library.
 */
#pragma once

#include <stdbool.h>

#include "base/buf.h"
#include "base/error.h"
#include "base/strv.h"

#define BLANKS " \t"

struct ini_line {
	char *text;
	unsigned int number;
};

/* A header, or a key with its value. */
struct ini_entry {
	unsigned int number;
	bool is_header;
	char *name; /* in lower case: the key, or the header's first word */
	/*
	 * The rest of the first line (of a header: up to the bracket), then each continuation
	 * line without the indentation that they share. Comments at their ends are still there.
	 * From the first line of `run` that opens a quote or a here-document, nothing else changes.
	 */
	struct {
		struct ini_line *items;
		size_t len;
	} lines;
};

struct ini {
	struct ini_entry *items;
	size_t len;
	unsigned int number; /* after a failure, the line at fault */
};

#define AUTO_INI AUTO(ini_clear)

/*
 * Reads UTF-8 or UTF-16 with any line ends. A line that is indented deeper than its key continues
 * the value, unless it is plainly a header or a key of belljar.ini.
 */
int ini_read(struct ini *ini, const char *bytes, size_t len, struct error *error);
void ini_clear(struct ini *ini);

/*
 * Appends the words of one @line, with a shell's quoting, up to a word that starts with '#' or
 * ';'. Refuses what a reader would take for something that it is not: a variable, a comma between
 * words, a lone '=', a typographic quote.
 *
 * Unless it is NULL, @spellings gains each word as it was written, with '_' for what is quoted.
 */
int ini_split(const char *line, struct strv *words, struct strv *spellings, struct error *error);

/* Puts @text in lower case, in place, and returns it. */
char *ini_lower(char *text);

/*
 * Appends @bytes to @out as UTF-8 without a byte order mark, and with "\n" for each line end.
 * Bytes that are neither UTF-16 nor UTF-8 stay as they are: a path may hold any.
 */
void decode_text(const char *bytes, size_t len, struct buf *out);

/*
 * Text from a web page or a word processor holds spaces that only look like spaces, and some that
 * do not show at all. Outside quotes, turns the first kind into plain ones and drops the second.
 */
void decode_spaces(char *line);

/* What follows the first @count spaces and tabs of @line, odd spaces included. */
const char *decode_skip_indent(const char *line, size_t count);
