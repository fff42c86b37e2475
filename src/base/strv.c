#include "base/strv.h"

#include <string.h>

#include "base/buf.h"

void strv_clear(struct strv *strv)
{
	FOR_EACH(text, strv)
		wipe_and_free(*text);
	free(strv->items);
	*strv = (struct strv){ 0 };
}

void strv_take(struct strv *strv, char *text)
{
	*LIST_ADD(strv) = text;
}

void strv_add(struct strv *strv, const char *text)
{
	strv_take(strv, xstrdup(text));
}

void strv_add_all(struct strv *strv, char *const *texts)
{
	for (; texts && *texts; texts++)
		strv_add(strv, *texts);
}

void strv_printf(struct strv *strv, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	strv_take(strv, xvasprintf(format, args));
	va_end(args);
}

void strv_split(struct strv *strv, const char *text, char separator)
{
	const char *end;

	do {
		end = strchrnul(text, separator);
		strv_take(strv, xstrndup(text, end - text));
		text = end + 1;
	} while (*end);
}

bool strv_has(const struct strv *strv, const char *text)
{
	FOR_EACH(item, strv)
		if (strcmp(*item, text) == 0)
			return true;
	return false;
}

static int compare(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void strv_sort(struct strv *strv)
{
	if (strv->len)
		qsort(strv->items, strv->len, sizeof(*strv->items), compare);
}

char *strv_join(const struct strv *strv, const char *separator)
{
	struct buf joined = { 0 };

	FOR_EACH(item, strv) {
		if (item != strv->items)
			buf_add_text(&joined, separator);
		buf_add_text(&joined, *item);
	}
	return buf_take(&joined);
}
