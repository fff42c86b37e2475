/* A program for the shell while it is put together, and the questions to ask about it. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"
#include "config/syntax.h"

/* A syntax error wherever the shell takes it for code, and nowhere else. */
#define NONSENSE "; ;"

struct shell_text {
	struct buf text;
	size_t settled; /* a command starts here, so questions can leave out what came before */
	syntax_judge *judge;
	struct error failure; /* the judge's own; once it is set, every answer is SYNTAX_BROKEN */
};

void shell_text_clear(struct shell_text *program);

/* What the judge makes of any text. */
PRINTF(2, 3) enum syntax shell_text_ask(struct shell_text *program, const char *format, ...);

/* Whether a new command could start on the next line. */
bool shell_text_is_whole(struct shell_text *program);

/* Whether @line, as the next one, would be a syntax error. */
bool shell_text_refuses(struct shell_text *program, const char *line);

/* Whether the next line would be code, and not part of a quote or a here-document. */
bool shell_text_wants_code(struct shell_text *program);

/* Where the last word ends, not counting @skipped characters, comments and here-documents. */
size_t shell_text_end(struct shell_text *program, const char *skipped);
