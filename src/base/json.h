/*
 * Writes JSON into a buffer, on one line. Start from all zeroes. @key names a member of an
 * object, and is NULL for an element of an array or for the outermost value.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buf.h"
#include "base/strv.h"

struct json {
	struct buf out;
	bool needs_comma;
};

#define AUTO_JSON AUTO(json_clear)

void json_clear(struct json *json);

void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

/* NULL becomes null. A byte that is not UTF-8 becomes the four characters \xNN. */
void json_add_string(struct json *json, const char *key, const char *text);
void json_strings(struct json *json, const char *key, const struct strv *texts);
void json_int(struct json *json, const char *key, int64_t number);
void json_bool(struct json *json, const char *key, bool value);
void json_seconds(struct json *json, const char *key, uint64_t nanoseconds);
void json_add_null(struct json *json, const char *key);

/* jansson has functions of these two names. */
#define json_string json_add_string
#define json_null json_add_null

/* Adds a value that is JSON already. */
void json_raw(struct json *json, const char *key, const char *value);
