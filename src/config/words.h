/* The words of a setting's value in belljar.ini. */
#pragma once

#include "base/error.h"
#include "base/strv.h"

/*
 * Appends the words of one @line, with a shell's quoting, up to a word that starts with '#' or
 * ';'. Refuses what a reader would take for something that it is not: a variable, a comma between
 * words, a lone '=', a typographic quote.
 *
 * Unless it is NULL, @spellings gains each word as it was written, with '_' for what is quoted.
 */
int words_split(const char *line, struct strv *words, struct strv *spellings, struct error *error);
