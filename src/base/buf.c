#include "base/buf.h"

#include <string.h>

void buf_clear(struct buf *buf)
{
	wipe_and_free(buf->data);
	*buf = (struct buf){ 0 };
}

void buf_add(struct buf *buf, const void *data, size_t len)
{
	if (!buf->data || buf->len + len >= buf->capacity) {
		AUTO_FREE char *old = buf->data;

		buf->capacity = 2 * buf->len + len + 64;
		buf->data = xreallocarray(NULL, buf->capacity, 1);
		if (old)
			memcpy(buf->data, old, buf->len);
	}
	if (len)
		memcpy(buf->data + buf->len, data, len);
	buf->len += len;
	buf->data[buf->len] = '\0';
}

void buf_add_char(struct buf *buf, char c)
{
	buf_add(buf, &c, 1);
}

void buf_add_text(struct buf *buf, const char *text)
{
	buf_add(buf, text, strlen(text));
}

void buf_printf(struct buf *buf, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);
	buf_add_text(buf, text);
}

void buf_add_escaped(struct buf *buf, const char *text, const char *special)
{
	for (; *text; text++) {
		if (strchr(special, *text))
			buf_add_char(buf, '\\');
		buf_add_char(buf, *text);
	}
}

void buf_truncate(struct buf *buf, size_t len)
{
	if (len < buf->len) {
		buf->len = len;
		buf->data[len] = '\0';
	}
}

const char *buf_text(const struct buf *buf)
{
	return buf->data ?: "";
}

char *buf_take(struct buf *buf)
{
	char *text = buf->data ?: xstrdup("");

	*buf = (struct buf){ 0 };
	return text;
}
