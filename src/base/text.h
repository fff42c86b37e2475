/* Strings: comparing, reading numbers, and making any bytes safe to show. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/strv.h"

static inline bool streq(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

/* What follows @prefix in @text, or NULL if it does not start so. */
const char *text_after(const char *text, const char *prefix);

/* Cuts white space off both ends, in place, and returns the new start. */
char *text_trim(char *text);

/* Reads decimal digits, and nothing else, as a number up to @max. */
bool text_to_number(const char *text, uint64_t max, uint64_t *number);

/* The length of the well-formed UTF-8 character at @text, which goes to @point; else 0. */
size_t text_utf8(const char *text, uint32_t *point);

/* A copy with \xNN for every byte that is not UTF-8 or could steer a terminal. */
char *text_printable(const char *text);

/* A copy that any shell reads back as one word, quoted only where it must be. */
char *text_quote(const char *text);

/* The same, but printable, for a user to paste. */
char *text_shell_word(const char *text);
char *text_shell_line(const struct strv *words);

/* The one of @words, which end in NULL, that @typo probably meant; NULL if none is close. */
const char *text_nearest(const char *typo, const char *const *words);

/* "s" unless @count is 1. */
const char *text_plural(uint64_t count);

/* Mixes @text into @hash, as FNV-1a does. It guards nothing. */
uint32_t text_hash(uint32_t hash, const char *text);

/* Such as "1.5 MB", in powers of 1024. The caller frees it. */
char *text_size(uint64_t bytes);

/* The caller frees it. */
char *text_base64(const void *bytes, size_t len);
