#include "cmd/verify/json-read.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/buf.h"
#include "base/text.h"

#define DIGITS "0123456789"

/* The NUL behind the text fits no rule of the grammar, so nothing reads past it. */
struct parser {
	const char *next;
	size_t nodes;
	bool too_large;
};

void node_clear(struct node *node)
{
	FOR_EACH(item, node)
		node_clear(item);
	free(node->items);
	free(node->key);
	free(node->text);
	*node = (struct node){ 0 };
}

static bool eat(struct parser *parser, const char *word)
{
	const char *rest = text_after(parser->next, word);

	parser->next = rest ?: parser->next;
	return rest;
}

static bool eat_any(struct parser *parser, const char *set)
{
	const char *start = parser->next;

	while (*parser->next && strchr(set, *parser->next))
		parser->next++;
	return parser->next > start;
}

static void skip_space(struct parser *parser)
{
	eat_any(parser, " \t\r\n");
}

static bool eat_number(struct parser *parser)
{
	eat(parser, "-");
	if (!eat(parser, "0") && !eat_any(parser, DIGITS))
		return false;
	if (eat(parser, ".") && !eat_any(parser, DIGITS))
		return false;
	if (!eat(parser, "e") && !eat(parser, "E"))
		return true;
	if (!eat(parser, "+"))
		eat(parser, "-");
	return eat_any(parser, DIGITS);
}

/* Reads \uXXXX. Returns 0 if that is not what follows. */
static uint32_t eat_unit(struct parser *parser)
{
	char digits[5] = "";

	if (!eat(parser, "\\u"))
		return 0;
	for (int i = 0; i < 4; i++) {
		if (!isxdigit((unsigned char)*parser->next))
			return 0;
		digits[i] = *parser->next++;
	}
	return strtoul(digits, NULL, 16);
}

static void add_utf8(struct buf *out, uint32_t point)
{
	static const uint8_t leads[] = { 0x00, 0xc0, 0xe0, 0xf0 };
	int tail = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

	buf_add_char(out, (char)(leads[tail] | point >> 6 * tail));
	while (tail--)
		buf_add_char(out, (char)(0x80 | (point >> 6 * tail & 0x3f)));
}

static bool parse_escape(struct parser *parser, struct buf *out)
{
	static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
	const char *letter = parser->next[1] ? strchr(letters, parser->next[1]) : NULL;

	if (letter) {
		buf_add_char(out, meanings[letter - letters]);
		parser->next += 2;
		return true;
	}

	uint32_t point = eat_unit(parser);

	if (!point || (point & 0xfc00) == 0xdc00)
		return false;
	if ((point & 0xfc00) == 0xd800) {
		uint32_t low = eat_unit(parser);

		if ((low & 0xfc00) != 0xdc00)
			return false;
		point = 0x10000 + ((point & 0x3ff) << 10) + (low & 0x3ff);
	}
	add_utf8(out, point);
	return true;
}

static bool parse_character(struct parser *parser, struct buf *out)
{
	uint32_t point;
	size_t len = (unsigned char)*parser->next < ' ' ? 0 : text_utf8(parser->next, &point);

	if (!len)
		return false;
	buf_add(out, parser->next, len);
	parser->next += len;
	return true;
}

/* The opening quote has been read. */
static bool parse_string(struct parser *parser, char **result)
{
	AUTO_BUF struct buf text = { 0 };

	while (!eat(parser, "\""))
		if (!(*parser->next == '\\' ? parse_escape : parse_character)(parser, &text))
			return false;
	*result = xstrdup(buf_text(&text));
	return true;
}

static bool parse_key(struct parser *parser, struct node *member)
{
	skip_space(parser);
	if (!eat(parser, "\"") || !parse_string(parser, &member->key))
		return false;
	skip_space(parser);
	return eat(parser, ":");
}

static bool parse_value(struct parser *parser, struct node *node, int depth);

/* The opening bracket has been read. */
static bool parse_items(struct parser *parser, struct node *node, int depth)
{
	const char *end = node->type == NODE_OBJECT ? "}" : "]";

	skip_space(parser);
	if (eat(parser, end))
		return true;
	do {
		struct node *item = LIST_ADD(node);

		if (node->type == NODE_OBJECT && !parse_key(parser, item))
			return false;
		if (!parse_value(parser, item, depth + 1))
			return false;
		skip_space(parser);
	} while (eat(parser, ","));
	return eat(parser, end);
}

static bool parse_word(struct parser *parser, struct node *node)
{
	const char *start = parser->next;

	if (eat(parser, "null"))
		node->type = NODE_NULL;
	else if (eat(parser, "true") || eat(parser, "false"))
		node->type = NODE_BOOL;
	else if (eat_number(parser))
		node->type = NODE_NUMBER;
	if (node->type & (NODE_BOOL | NODE_NUMBER))
		node->text = xstrndup(start, parser->next - start);
	return node->type;
}

static bool parse_value(struct parser *parser, struct node *node, int depth)
{
	parser->too_large = depth > DOCUMENT_DEPTH_MAX || ++parser->nodes > DOCUMENT_NODES_MAX;
	if (parser->too_large)
		return false;
	skip_space(parser);
	if (eat(parser, "\"")) {
		node->type = NODE_STRING;
		return parse_string(parser, &node->text);
	}
	if (*parser->next != '{' && *parser->next != '[')
		return parse_word(parser, node);
	node->type = *parser->next++ == '{' ? NODE_OBJECT : NODE_ARRAY;
	return parse_items(parser, node, depth);
}

int document_parse(struct node *root, const char *text, size_t len, struct error *error)
{
	struct parser parser = { .next = text };
	bool parsed = parse_value(&parser, root, 1);

	if (parsed)
		skip_space(&parser);
	if (parsed && parser.next == text + len)
		return 0;
	node_clear(root);
	if (parser.too_large)
		return error_set(error, 0, "too large: more than %u values, or %d levels",
				 DOCUMENT_NODES_MAX, DOCUMENT_DEPTH_MAX);
	if (parser.next == text + len)
		return error_set(error, 0, "incomplete: the JSON breaks off after %zu bytes", len);
	return error_set(error, 0, "not JSON, from byte %td on", parser.next - text + 1);
}

void document_reject(struct error *error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (!error->what)
		error->what = xvasprintf(format, args);
	va_end(args);
}

const struct node *node_find(const struct node *object, const char *key)
{
	FOR_EACH(member, object)
		if (member->key && streq(member->key, key))
			return member;
	return NULL;
}

static const struct node nothing = { .type = NODE_NULL };

const struct node *node_get(const struct node *object, const char *key, unsigned int types,
			    struct error *error)
{
	const struct node *found = NULL;

	FOR_EACH(member, object) {
		if (!member->key || !streq(member->key, key))
			continue;
		/* Other readers would take the first, or the last. */
		if (found)
			document_reject(error, "contradicts itself: \"%s\" appears twice", key);
		found = member;
	}
	if (found && (found->type & types))
		return found;
	if (found)
		document_reject(error, "malformed: \"%s\" has the wrong type", key);
	else
		document_reject(error, "incomplete: \"%s\" is missing", key);
	return &nothing;
}

const char *node_get_text(const struct node *object, const char *key, struct error *error)
{
	return node_get(object, key, NODE_STRING, error)->text ?: "";
}

bool node_get_bool(const struct node *object, const char *key, struct error *error)
{
	return streq(node_get(object, key, NODE_BOOL, error)->text ?: "", "true");
}

uint64_t node_get_count(const struct node *object, const char *key, uint64_t max,
			struct error *error)
{
	uint64_t count;

	if (text_to_number(node_get(object, key, NODE_NUMBER, error)->text ?: "", max, &count))
		return count;
	document_reject(error, "malformed: \"%s\" is no whole number from 0 to %" PRIu64, key, max);
	return 0;
}

const struct node *node_get_array(const struct node *object, const char *key, unsigned int types,
				  struct error *error)
{
	const struct node *array = node_get(object, key, NODE_ARRAY, error);

	FOR_EACH(item, array) {
		if (item->type & types)
			continue;
		document_reject(error, "malformed: an element of \"%s\" has the wrong type", key);
		return &nothing;
	}
	return array;
}
