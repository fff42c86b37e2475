#include "cmd/verify/members.h"

#include <inttypes.h>
#include <string.h>

/* jansson has no limit on values, and would take gigabytes before anything could count them. */
static bool is_too_large(const char *text)
{
	size_t values = 1;
	bool quoted = false;
	int depth = 0;

	for (const char *c = text; *c; c++) {
		quoted ^= *c == '"';
		if (quoted) {
			c += *c == '\\' && c[1];
			continue;
		}

		bool opens = *c == '[' || *c == '{';

		depth += opens - (*c == ']' || *c == '}');
		if ((*c == ',' || (opens && !strchr("]}", c[1 + strspn(c + 1, " \t\r\n")]))) &&
		    (++values > RECORD_VALUES_MAX || depth >= RECORD_DEPTH_MAX))
			return true;
	}
	return false;
}

static void explain(const json_error_t *fault, const char *text, size_t len, struct error *error)
{
	enum json_error_code code = json_error_code(fault);

	if (code == json_error_premature_end_of_input) {
		error_set(error, 0, "incomplete: the JSON breaks off after %zu bytes", len);
	} else if (code == json_error_duplicate_key) {
		const char *key = memrchr(text, '"', fault->position - 1);

		error_set(error, 0, "contradicts itself: %.*s appears twice",
			  (int)(text + fault->position - key), key);
	} else {
		error_set(error, 0, "not JSON, near byte %d: %s", fault->position, fault->text);
	}
}

json_t *members_parse(const char *text, size_t len, struct error *error)
{
	json_error_t fault;
	json_t *root = NULL;

	/* jansson passes over a NUL that follows a number. */
	if (strlen(text) < len)
		error_set(error, 0, "not JSON, from byte %zu on", strlen(text) + 1);
	else if (is_too_large(text))
		error_set(error, 0, "too large: more than %u values, or %d levels",
			  RECORD_VALUES_MAX, RECORD_DEPTH_MAX);
	/* Of two members with one key, other readers would take the first, or the last. */
	else if (!(root = json_loads(text, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &fault)))
		explain(&fault, text, len, error);
	return root;
}

void members_reject(struct error *error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (!error->what)
		error->what = xvasprintf(format, args);
	va_end(args);
}

const json_t *member_get(const json_t *object, const char *key, int types, struct error *error)
{
	const json_t *found = json_object_get(object, key);

	if (!found)
		members_reject(error, "incomplete: \"%s\" is missing", key);
	else if (1 << json_typeof(found) & types)
		return found;
	else
		members_reject(error, "malformed: \"%s\" has the wrong type", key);
	return NULL;
}

const char *member_text(const json_t *object, const char *key, struct error *error)
{
	return json_string_value(member_get(object, key, IS_STRING, error)) ?: "";
}

const char *member_text_or_null(const json_t *object, const char *key, struct error *error)
{
	return json_string_value(member_get(object, key, IS_STRING | IS_NULL, error));
}

bool member_bool(const json_t *object, const char *key, struct error *error)
{
	return member_get(object, key, IS_BOOL, error) == json_true();
}

uint64_t member_count(const json_t *object, const char *key, uint64_t max, struct error *error)
{
	const json_t *number = member_get(object, key, IS_NUMBER, error);
	json_int_t count = json_is_integer(number) ? json_integer_value(number) : -1;

	if (count >= 0 && (uint64_t)count <= max)
		return count;
	members_reject(error, "malformed: \"%s\" is no whole number from 0 to %" PRIu64, key, max);
	return 0;
}

const json_t *member_array(const json_t *object, const char *key, int types, struct error *error)
{
	const json_t *array = member_get(object, key, IS_ARRAY, error);

	for (size_t i = 0; i < json_array_size(array); i++) {
		if (1 << json_typeof(json_array_get(array, i)) & types)
			continue;
		members_reject(error, "malformed: an element of \"%s\" has the wrong type", key);
		return NULL;
	}
	return array;
}
