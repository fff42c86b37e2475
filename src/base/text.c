#include "base/text.h"

#include <ctype.h>
#include <sys/param.h>

#include "base/buf.h"

const char *text_after(const char *text, const char *prefix)
{
	size_t len = strlen(prefix);

	return strncmp(text, prefix, len) == 0 ? text + len : NULL;
}

char *text_trim(char *text)
{
	size_t len = strlen(text);

	while (len && isspace((unsigned char)text[len - 1]))
		text[--len] = '\0';
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

bool text_to_number(const char *text, uint64_t max, uint64_t *number)
{
	uint64_t value = 0;

	do {
		if (*text < '0' || *text > '9' || __builtin_mul_overflow(value, 10, &value) ||
		    __builtin_add_overflow(value, *text - '0', &value) || value > max)
			return false;
	} while (*++text);
	*number = value;
	return true;
}

size_t text_utf8(const char *text, uint32_t *point)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;

	*point = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return 0;

	size_t len = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);

	*point &= 0x7fU >> len;
	for (size_t i = 1; i < len; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*point = *point << 6 | (bytes[i] & 0x3f);
	}
	if (*point < least[len] || *point > 0x10ffff || (*point >= 0xd800 && *point <= 0xdfff))
		return 0;
	return len;
}

/* Control characters, line separators, and the marks that reorder text. */
static bool steers_terminal(uint32_t point)
{
	return point < 0x20 || (point >= 0x7f && point <= 0x9f) ||
	       (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
}

/* Appends @text with \xNN for unsafe bytes, and a backslash before each of @special. */
static void add_escaped(struct buf *out, const char *text, const char *special)
{
	while (*text) {
		uint32_t point;
		size_t len = text_utf8(text, &point);

		if (!len || steers_terminal(point)) {
			buf_printf(out, "\\x%02x", (unsigned char)*text++);
			continue;
		}
		if (strchr(special, *text))
			buf_add_char(out, '\\');
		buf_add(out, text, len);
		text += len;
	}
}

char *text_printable(const char *text)
{
	struct buf out = { 0 };

	add_escaped(&out, text, "");
	return buf_take(&out);
}

char *text_quote(const char *text)
{
	struct buf out = { 0 };
	const char *c = text;

	while (*c && (isalnum((unsigned char)*c) || strchr("%+,-./:=@_", *c)))
		c++;
	if (*text && !*c)
		return xstrdup(text);

	buf_add_char(&out, '\'');
	for (c = text; *c; c++)
		buf_add(&out, *c == '\'' ? "'\\''" : c, *c == '\'' ? 4 : 1);
	buf_add_char(&out, '\'');
	return buf_take(&out);
}

char *text_shell_word(const char *text)
{
	AUTO_FREE char *printable = text_printable(text);
	struct buf out = { 0 };

	if (streq(printable, text))
		return text_quote(text);
	buf_add_text(&out, "$'");
	add_escaped(&out, text, "\\'");
	buf_add_char(&out, '\'');
	return buf_take(&out);
}

char *text_shell_line(const struct strv *words)
{
	AUTO_STRV struct strv quoted = { 0 };

	FOR_EACH(word, words)
		strv_take(&quoted, text_shell_word(*word));
	return strv_join(&quoted, " ");
}

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* How many letters must be added, dropped, changed or swapped with a neighbour. */
static size_t distance(const char *a, const char *b)
{
	size_t rows = strlen(a) + 1, width = strlen(b) + 1;
	AUTO_FREE size_t *cost = xcalloc(rows * width, sizeof(*cost));

	for (size_t i = 0; i < rows; i++) {
		for (size_t j = 0; j < width; j++) {
			size_t at = i * width + j;

			if (!i || !j) {
				cost[at] = i + j;
				continue;
			}
			cost[at] = MIN(MIN(cost[at - 1], cost[at - width]) + 1,
				       cost[at - width - 1] + !same_letter(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
			    same_letter(a[i - 2], b[j - 1]))
				cost[at] = MIN(cost[at], cost[at - 2 * width - 2] + 1);
		}
	}
	return cost[rows * width - 1];
}

const char *text_nearest(const char *typo, const char *const *words)
{
	size_t len = strlen(typo), least = len / 3 + 2;
	const char *nearest = NULL;

	if (len > 256)
		return NULL;
	for (; *words; words++) {
		size_t edits = distance(typo, *words);

		/* An abbreviation is as near as a word with one slip. */
		if (len >= 3 && text_after(*words, typo))
			edits = MIN(edits, 1);
		if (edits < least) {
			least = edits;
			nearest = *words;
		}
	}
	return nearest;
}

const char *text_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

char *text_base64(const void *bytes, size_t len)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	char *text = xcalloc(len / 3 + 2, 4), *out = text;

	for (size_t at = 0; at < len; at += 3) {
		uint32_t group = 0;

		for (size_t i = 0; i < 3; i++)
			group = group << 8 | (at + i < len ? ((const uint8_t *)bytes)[at + i] : 0);
		for (size_t i = 0; i < 4; i++)
			*out++ = (char)(at + i <= len ? digits[group >> (18 - 6 * i) & 63] : '=');
	}
	return text;
}

char *text_size(uint64_t bytes)
{
	const char *unit = "kMGT";
	double count = (double)bytes / 1024;

	for (; count >= 1024 && unit[1]; unit++)
		count /= 1024;
	return xasprintf("%.*f %cB", *unit != 'k', count, *unit);
}

uint32_t text_hash(uint32_t hash, const char *text)
{
	do
		hash = (hash ^ (unsigned char)*text) * 16777619;
	while (*text++);
	return hash;
}
