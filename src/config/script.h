/* From the values of `run` to a command, and the questions that the shell is asked for that. */
#pragma once

#include "base/buf.h"
#include "config/config.h"

#define SCRIPT_SIZE_MAX (100U << 10)
#define SYNTAX_SHELL "/bin/sh"

enum syntax {
	SYNTAX_WHOLE,  /* a new command could start on the next line */
	SYNTAX_OPEN,   /* right so far, but a quote, block, pipe or here-document goes on */
	SYNTAX_BROKEN, /* wrong, whatever follows */
};

/* Returns an enum syntax, or -1. */
typedef int syntax_checker(const char *text, struct error *error);

/* Starts `sh -n`, which executes nothing, and waits for it. */
syntax_checker syntax_ask_shell;

struct shell_text {
	struct buf text;
	size_t settled; /* a command starts here, so questions can leave out what came before */
	syntax_checker *checker;
	struct error failure; /* the checker's own; once it is set, every answer is SYNTAX_BROKEN */
};

void shell_text_clear(struct shell_text *program);

/* What the checker makes of any text. */
PRINTF(2, 3) enum syntax shell_text_ask(struct shell_text *program, const char *format, ...);

/* Whether a new command could start on the next line. */
bool shell_text_is_whole(struct shell_text *program);

/* Whether @line, as the next one, would be a syntax error. */
bool shell_text_refuses(struct shell_text *program, const char *line);

/* Whether the next line would be code, and not part of a quote or a here-document. */
bool shell_text_wants_code(struct shell_text *program);

/* Where the last word ends, not counting @skipped characters, comments and here-documents. */
size_t shell_text_end(struct shell_text *program, const char *skipped);

/* Fails if @text holds no command, or is too long to execute. It asks no shell. */
int script_check(const char *text, struct error *error);

/*
 * Appends a command that gives each of @scripts its own `sh -e`, in order, up to the first failure.
 * @args, or NULL, go where the last one says "$@", or else to its end. A script of several lines
 * that @checker cannot read is an error that names the line. It changes nothing but each
 * script's `program`, which spares a second call the questions.
 */
int script_command(const struct scripts *scripts, char *const *args, syntax_checker *checker,
		   struct strv *argv, struct error *error);

/*
 * If @argv is such a command for several scripts, returns how many. They are its words from @first
 * on, and the last one's $0 and arguments follow them. Else 0.
 */
size_t script_find_programs(char *const *argv, size_t *first);

/*
 * If @text is one program and plain words, in which a shell would change nothing, appends them and
 * returns true.
 */
bool script_split(const char *text, struct strv *argv);
