/* Text as editors on any system save it. */
#include <stdint.h>

#include "base/text.h"
#include "config/ini.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static void add_utf8(struct buf *out, uint32_t point)
{
	static const unsigned char lead[] = { 0x00, 0xc0, 0xe0, 0xf0 };
	int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

	buf_add_char(out, (char)(lead[more] | point >> 6 * more));
	while (more--)
		buf_add_char(out, (char)(0x80 | (point >> 6 * more & 0x3f)));
}

static uint32_t unit_at(const unsigned char *bytes, bool big_endian)
{
	return bytes[!big_endian] << 8 | bytes[big_endian];
}

/* iconv() would load a module at run time, which a static build cannot count on. */
static void add_utf16(struct buf *out, const unsigned char *bytes, size_t len, bool big_endian)
{
	for (size_t at = 0; at + 1 < len; at += 2) {
		uint32_t point = unit_at(bytes + at, big_endian);
		uint32_t next = at + 3 < len ? unit_at(bytes + at + 2, big_endian) : 0;

		if ((point & 0xfc00) == 0xd800 && (next & 0xfc00) == 0xdc00) {
			point = 0x10000 + ((point & 0x3ff) << 10 | (next & 0x3ff));
			at += 2;
		}
		add_utf8(out, point);
	}
}

void decode_text(const char *bytes, size_t len, struct buf *out)
{
	bool big_endian = len >= 2 && memcmp(bytes, "\xfe\xff", 2) == 0;
	bool little_endian = len >= 2 && memcmp(bytes, "\xff\xfe", 2) == 0;
	size_t kept = out->len;

	buf_add(out, "", 0);
	if ((big_endian || little_endian) && len % 2 == 0)
		add_utf16(out, (const unsigned char *)bytes, len, big_endian);
	else
		buf_add(out, bytes, len);

	for (size_t at = kept; at < out->len; at++) {
		const char *c = out->data + at;

		/* Files that were joined have a mark in the middle too. */
		if ((!kept || out->data[kept - 1] == '\n') && strncmp(c, BYTE_ORDER_MARK, 3) == 0)
			at += 2;
		else if (*c != '\r')
			out->data[kept++] = *c;
		else if (c[1] != '\n')
			out->data[kept++] = '\n';
	}
	buf_truncate(out, kept);
}

static bool is_odd_space(uint32_t point)
{
	return point == 0xa0 || (point >= 0x2000 && point <= 0x200a) || point == 0x202f ||
	       point == 0x3000;
}

void decode_spaces(char *line)
{
	char *out = line, quote = 0;

	for (size_t len; *line; line += len) {
		uint32_t point;

		len = text_utf8(line, &point);
		if (len && !quote && (point == 0x200b || point == 0xfeff))
			continue;
		if (len && !quote && is_odd_space(point)) {
			*out++ = ' ';
			continue;
		}
		if (quote ? *line == quote : *line == '"' || *line == '\'')
			quote = quote ? 0 : *line;
		len = *line == '\\' && quote != '\'' && line[1] ? 2 : len ?: 1;
		out = (char *)memmove(out, line, len) + len;
	}
	*out = '\0';
}

const char *decode_skip_indent(const char *line, size_t count)
{
	uint32_t point;

	for (size_t len; count-- && *line && (len = text_utf8(line, &point)); line += len)
		if (point != ' ' && point != '\t' && !is_odd_space(point))
			break;
	return line;
}
