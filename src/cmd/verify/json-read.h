/*
 * Reads JSON (RFC 8259) into a tree. A library would do it too, but every run of belljar would pay
 * for loading it, and only `verify` and `selftest` read JSON.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define DOCUMENT_BYTES_MAX (256U << 20)
#define DOCUMENT_NODES_MAX (8U << 20)
#define DOCUMENT_DEPTH_MAX 64

/* One bit each, so that a reader can accept several. */
enum node_type {
	NODE_NULL = 1 << 0,
	NODE_BOOL = 1 << 1,
	NODE_NUMBER = 1 << 2,
	NODE_STRING = 1 << 3,
	NODE_ARRAY = 1 << 4,
	NODE_OBJECT = 1 << 5,
};

struct node {
	enum node_type type;
	char *key;  /* of an object's member, else NULL */
	char *text; /* a string's content, or a number or a boolean as written; else NULL */
	struct node *items;
	size_t len;
};

#define AUTO_NODE AUTO(node_clear)

void node_clear(struct node *node);

/* Fills @root, which is all zeroes. A NUL follows the @len bytes; no string may hold one. */
int document_parse(struct node *root, const char *text, size_t len, struct error *error);

/* The first member of that name, or NULL. */
const struct node *node_find(const struct node *object, const char *key);

/*
 * These get a member that must be there, once, and be of that kind. If it is not, they fill @error
 * unless it holds an earlier one, and give an empty value: a reader looks at @error at its end.
 */
NEVER_NULL const struct node *node_get(const struct node *object, const char *key,
				       unsigned int types, struct error *error);
NEVER_NULL const char *node_get_text(const struct node *object, const char *key,
				     struct error *error);
bool node_get_bool(const struct node *object, const char *key, struct error *error);
uint64_t node_get_count(const struct node *object, const char *key, uint64_t max,
			struct error *error);

/* An array whose elements are all of @types. */
NEVER_NULL const struct node *node_get_array(const struct node *object, const char *key,
					     unsigned int types, struct error *error);

/* Fills @error in the same way, for a reader's own objections. */
PRINTF(2, 3) void document_reject(struct error *error, const char *format, ...);
