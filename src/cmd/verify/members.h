/* Reads a record's JSON with jansson, and gets the members that it must have. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define RECORD_BYTES_MAX (256U << 20)
#define RECORD_VALUES_MAX (8U << 20)
#define RECORD_DEPTH_MAX 64

/* Sets of jansson's types. */
enum {
	IS_NULL = 1 << JSON_NULL,
	IS_BOOL = 1 << JSON_TRUE | 1 << JSON_FALSE,
	IS_NUMBER = 1 << JSON_INTEGER | 1 << JSON_REAL,
	IS_STRING = 1 << JSON_STRING,
	IS_ARRAY = 1 << JSON_ARRAY,
	IS_OBJECT = 1 << JSON_OBJECT,
};

/* A NUL follows the @len bytes. No string may hold one, and no object a key twice. */
json_t *members_parse(const char *text, size_t len, struct error *error);

/* Fills @error, unless it holds an earlier objection: a reader looks at it only at its end. */
PRINTF(2, 3) void members_reject(struct error *error, const char *format, ...);

/* Each rejects a member that is missing or of another kind, and then gives an empty value. */
const json_t *member_get(const json_t *object, const char *key, int types, struct error *error);
NEVER_NULL const char *member_text(const json_t *object, const char *key, struct error *error);
const char *member_text_or_null(const json_t *object, const char *key, struct error *error);
bool member_bool(const json_t *object, const char *key, struct error *error);
uint64_t member_count(const json_t *object, const char *key, uint64_t max, struct error *error);

/* An array whose elements are all of @types. */
const json_t *member_array(const json_t *object, const char *key, int types, struct error *error);
