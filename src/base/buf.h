/* Bytes that grow. All zeroes is the empty buffer; a NUL always follows the content. */
#pragma once

#include "base/memory.h"

struct buf {
	char *data; /* NULL until something is added */
	size_t len;
	size_t capacity;
};

#define AUTO_BUF AUTO(buf_clear)

void buf_clear(struct buf *buf);
void buf_add(struct buf *buf, const void *data, size_t len);
void buf_add_char(struct buf *buf, char c);
void buf_add_text(struct buf *buf, const char *text);
PRINTF(2, 3) void buf_printf(struct buf *buf, const char *format, ...);

/* Adds @text with a backslash before each character that is in @special. */
void buf_add_escaped(struct buf *buf, const char *text, const char *special);

/* Cuts the content to its first @len bytes. */
void buf_truncate(struct buf *buf, size_t len);

/* The content as a string: borrowed, or handed over to the caller. */
NEVER_NULL const char *buf_text(const struct buf *buf);
NEVER_NULL char *buf_take(struct buf *buf);
