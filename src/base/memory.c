#include "base/memory.h"

#include <malloc.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

/* Inlined, _FORTIFY_SOURCE=3 would hold it to the size that was asked for. */
__attribute__((noinline)) void wipe_and_free(void *block)
{
	if (block)
		explicit_bzero(block, malloc_usable_size(block));
	free(block);
}

void *xchecked(void *pointer)
{
	if (!pointer) {
		fputs("belljar: out of memory; raise the limit or free some\n", stderr);
		_exit(EXIT_BELLJAR);
	}
	return pointer;
}

void *xcalloc(size_t count, size_t size)
{
	return xchecked(calloc(count ?: 1, size));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return xchecked(reallocarray(old, count ?: 1, size));
}

char *xstrdup(const char *text)
{
	return xchecked(strdup(text));
}

char *xstrndup(const char *text, size_t len)
{
	return xchecked(strndup(text, len));
}

char *xvasprintf(const char *format, va_list args)
{
	char *text;

	return xchecked(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);
	return text;
}

void *array_grow(void *items, size_t len, size_t size)
{
	/* The capacity is not stored: it doubles whenever the length is a power of two. */
	if (!items || (len & (len - 1)) == 0)
		items = xreallocarray(items, 2 * len + 2, size);
	memset((char *)items + len * size, 0, 2 * size);
	return items;
}
