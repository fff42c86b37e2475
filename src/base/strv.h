/* A list of strings that it owns. Once one is added, `items` ends in NULL, as execve() wants. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

struct strv {
	char **items;
	size_t len;
};

#define AUTO_STRV AUTO(strv_clear)

void strv_clear(struct strv *strv);

/* Appends @text itself, a copy of it, or a copy of each string up to a NULL. */
void strv_take(struct strv *strv, char *text);
void strv_add(struct strv *strv, const char *text);
void strv_add_all(struct strv *strv, char *const *texts);
PRINTF(2, 3) void strv_printf(struct strv *strv, const char *format, ...);

/* Appends the pieces of @text between each @separator, empty ones too. */
void strv_split(struct strv *strv, const char *text, char separator);

bool strv_has(const struct strv *strv, const char *text);
void strv_sort(struct strv *strv);

/* The caller frees the result. */
char *strv_join(const struct strv *strv, const char *separator);
