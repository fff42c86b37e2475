/* Allocation, growing arrays, and the cleanup attributes that own them. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(format_at, first) __attribute__((format(printf, format_at, first)))
#define NEVER_NULL __attribute__((returns_nonnull))

/* Calls @function with the variable's address when it goes out of scope. */
#define AUTO(function) __attribute__((cleanup(function)))
#define AUTO_FREE AUTO(free_pointer)

/* Moves a pointer out of a variable that has a cleanup attribute. */
#define TAKE(pointer)                           \
	({                                      \
		__auto_type taken_ = (pointer); \
		(pointer) = NULL;               \
		taken_;                         \
	})

/* A list is any struct with the members `items` and `len`; all zeroes is the empty one. */
#define FOR_EACH(item, list) \
	for (__auto_type item = (list)->items; item && item < (list)->items + (list)->len; item++)

/* Appends a zeroed element to a list and gives its address. Older addresses go stale. */
#define LIST_ADD(list)                                                          \
	({                                                                      \
		(list)->items = array_grow((list)->items, (list)->len,          \
					   sizeof(__typeof__(*(list)->items))); \
		&(list)->items[(list)->len++];                                  \
	})

/*
 * Zeroes a block and frees it, as AUTO_FREE, buffers and lists of strings all do. init is a copy of
 * the process that has read the withheld credentials, and must not find them in its heap.
 */
void wipe_and_free(void *block);

static inline void free_pointer(void *address)
{
	wipe_and_free(*(void **)address);
}

/*
 * These never fail: a process that is out of memory exits with 125. That takes the jar down
 * with it, and spares every caller a path that no test could reach.
 */
NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xreallocarray(void *old, size_t count, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL char *xstrndup(const char *text, size_t len);
NEVER_NULL PRINTF(1, 2) char *xasprintf(const char *format, ...);
NEVER_NULL PRINTF(1, 0) char *xvasprintf(const char *format, va_list args);
NEVER_NULL void *xchecked(void *pointer); /* for what any other allocator returns */

/* Makes room for a zeroed element at @len, and for one more behind it to end the array. */
NEVER_NULL void *array_grow(void *items, size_t len, size_t size);
