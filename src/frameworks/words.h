/*
 * Commands as lists of words, and as much of the shell's syntax as it takes to find one in a script
 * and to put another in its place. All of it is pure.
 */
#pragma once

#include "base/strv.h"

struct word {
	char *text;    /* without its quotes */
	char *raw;     /* its spelling, if that means more to the shell than its text; else NULL */
	bool is_value; /* of the option before it */
};

struct words {
	struct word *items;
	size_t len;
};

#define AUTO_WORDS AUTO(words_clear)

void words_clear(struct words *words);

/* Each appends copies. */
void words_add(struct words *words, const char *text);
void words_add_option(struct words *words, const char *option, const char *value);
void words_add_all(struct words *words, char *const *texts);
void words_copy(struct words *to, const struct words *from, size_t first, size_t end);

/* Appends the texts to @argv. */
void words_export(const struct words *words, struct strv *argv);

/* The line that a shell reads as these words. The caller frees it. */
char *words_spell(const struct words *words);

/* A simple command in a script: the bytes from `start` to `end`. */
struct simple_command {
	size_t start, end;
	struct words words, redirections;
};

void simple_command_clear(struct simple_command *command);

/*
 * Replaces @command with the next one from its `end` on. Returns false at the end of @script, and
 * at a here-document or an open quote. "$@" stands for @args.
 */
bool words_next_command(const char *script, const struct words *args,
			struct simple_command *command);

/* Appends the words of @script, and returns true, if it is one command that needs no shell. */
bool words_read_plain(const char *script, struct words *words);

/* Whether @text starts as in NAME=VALUE. */
bool word_is_assignment(const char *text);

/* Whether one of the globs in @list, which spaces separate, matches @text. */
bool list_matches(const char *list, const char *text);
