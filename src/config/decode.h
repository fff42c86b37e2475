/* Text as editors on any system save it. */
#pragma once

#include "base/buf.h"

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
