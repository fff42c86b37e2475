#include "base/json.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"

void json_clear(struct json *json)
{
	buf_clear(&json->out);
	json->needs_comma = false;
}

static void add_string(struct buf *out, const char *text)
{
	buf_add_char(out, '"');
	while (*text) {
		uint32_t point;
		size_t len = text_utf8(text, &point);

		if (!len)
			buf_printf(out, "\\\\x%02x", (unsigned char)*text);
		else if (point == '"' || point == '\\')
			buf_printf(out, "\\%c", *text);
		else if (point < 0x20 || (point >= 0x7f && point <= 0x9f) || point == 0x2028 ||
			 point == 0x2029)
			buf_printf(out, "\\u%04" PRIx32, point);
		else
			buf_add(out, text, len);
		text += len ?: 1;
	}
	buf_add_char(out, '"');
}

static struct buf *begin_value(struct json *json, const char *key)
{
	if (json->needs_comma)
		buf_add_text(&json->out, ", ");
	if (key) {
		add_string(&json->out, key);
		buf_add_text(&json->out, ": ");
	}
	json->needs_comma = true;
	return &json->out;
}

void json_begin_object(struct json *json, const char *key)
{
	json_raw(json, key, "{");
	json->needs_comma = false;
}

void json_end_object(struct json *json)
{
	buf_add_char(&json->out, '}');
	json->needs_comma = true;
}

void json_begin_array(struct json *json, const char *key)
{
	json_raw(json, key, "[");
	json->needs_comma = false;
}

void json_end_array(struct json *json)
{
	buf_add_char(&json->out, ']');
	json->needs_comma = true;
}

void json_add_string(struct json *json, const char *key, const char *text)
{
	if (text)
		add_string(begin_value(json, key), text);
	else
		json_add_null(json, key);
}

void json_strings(struct json *json, const char *key, const struct strv *texts)
{
	json_begin_array(json, key);
	FOR_EACH(text, texts)
		json_add_string(json, NULL, *text);
	json_end_array(json);
}

void json_int(struct json *json, const char *key, int64_t number)
{
	buf_printf(begin_value(json, key), "%" PRId64, number);
}

void json_bool(struct json *json, const char *key, bool value)
{
	json_raw(json, key, value ? "true" : "false");
}

void json_seconds(struct json *json, const char *key, uint64_t nanoseconds)
{
	buf_printf(begin_value(json, key), "%" PRIu64 ".%06" PRIu64, nanoseconds / SECOND,
		   nanoseconds % SECOND / 1000);
}

void json_add_null(struct json *json, const char *key)
{
	json_raw(json, key, "null");
}

void json_raw(struct json *json, const char *key, const char *value)
{
	buf_add_text(begin_value(json, key), value);
}
