#include <ctype.h>
#include <inttypes.h>

#include "plan/secrets/redact.h"
#include "plan/secrets/span.h"

#define BLOCK_SIZE 64 /* of SHA-1 */

/* The part to drop of the authority that follows @scheme and "://". */
static struct span find_login(struct span scheme)
{
	const char *start = scheme.end + strlen("://");
	const char *at = memrchr(start, '@', strcspn(start, "/\"<>\r\n" BLANKS));
	const char *colon = at ? memchr(start, ':', at - start) : NULL;

	if (!at || text_after(colon ? colon + 1 : start, "${"))
		return (struct span){ start, start };
	if (ends_in(scheme, "http") || ends_in(scheme, "https"))
		return (struct span){ start, at + 1 };
	return (struct span){ colon ?: at, at };
}

char *redact_urls(const char *text)
{
	AUTO_BUF struct buf out = { 0 };
	const char *from = text;

	/* JSON is full of colons, and most texts are ruled out far sooner by this. */
	if (!strchr(text, '@'))
		return NULL;
	for (const char *c = text; (c = strstr(c, "://")); c++) {
		struct span login = find_login((struct span){ text, c });

		if (length(login))
			skip(&out, &from, login);
	}
	return finish(&out, text, from);
}

static char *redact_channel_tokens(const char *text)
{
	AUTO_BUF struct buf out = { 0 };
	const char *from = text;

	if (!strstr(text, "/t/"))
		return NULL;
	for (const char *c = text; (c = strstr(c, "://"));) {
		size_t len = strcspn(c, "\"'<>,\r\n" BLANKS);
		const char *mark = memmem(c, len, "/t/", 3);
		const char *end = mark ? mark + 3 + strcspn(mark + 3, "/\"'<>,\r\n" BLANKS) : NULL;

		/* A forum's /t/TITLE/NUMBER is none. */
		if (mark && !isdigit((unsigned char)end[*end == '/']) && !text_after(mark, "/t/$"))
			skip(&out, &from, (struct span){ mark, end });
		c += len;
	}
	return finish(&out, text, from);
}

char *redact_channels(const char *text)
{
	return chain(text, redact_urls, redact_channel_tokens);
}

char *redact_npm_index(const char *text)
{
	AUTO_FREE char *redacted = redact_urls(text);
	AUTO_BUF struct buf out = { 0 };
	char *rest = redacted;

	for (const char *line; (line = strsep(&rest, "\n"));) {
		const char *tab = strchr(line, '\t');

		if (tab) {
			buf_add_char(&out, '\n');
			sha1_add_hex(&out, tab + 1, strlen(tab + 1));
			buf_add_text(&out, tab);
		}
	}
	return redacted ? buf_take(&out) : NULL;
}

static uint32_t rotate(uint32_t word, int bits)
{
	return word << bits | word >> (32 - bits);
}

static uint32_t mix(int round, uint32_t b, uint32_t c, uint32_t d)
{
	if (round < 20)
		return ((b & c) | (~b & d)) + 0x5a827999;
	if (round >= 40 && round < 60)
		return ((b & c) | (b & d) | (c & d)) + 0x8f1bbcdc;
	return (b ^ c ^ d) + (round < 40 ? 0x6ed9eba1 : 0xca62c1d6);
}

static void add_block(uint32_t state[5], const uint8_t *block)
{
	uint32_t w[80] = { 0 }, v[5];

	for (int i = 0; i < BLOCK_SIZE; i++)
		w[i / 4] = w[i / 4] << 8 | block[i];
	for (int i = 16; i < 80; i++)
		w[i] = rotate(w[i - 3] ^ w[i - 8] ^ w[i - 14] ^ w[i - 16], 1);
	memcpy(v, state, sizeof(v));
	for (int i = 0; i < 80; i++) {
		uint32_t next = rotate(v[0], 5) + mix(i, v[1], v[2], v[3]) + v[4] + w[i];

		memcpy(v, (uint32_t[]){ next, v[0], rotate(v[1], 30), v[2], v[3] }, sizeof(v));
	}
	for (int i = 0; i < 5; i++)
		state[i] += v[i];
}

void sha1_add_hex(struct buf *out, const void *data, size_t len)
{
	uint32_t state[5] = { 0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0 };
	size_t size = (len + 8) / BLOCK_SIZE * BLOCK_SIZE + BLOCK_SIZE;
	AUTO_FREE uint8_t *padded = xcalloc(size, 1);

	memcpy(padded, data, len);
	padded[len] = 0x80;
	for (size_t i = 0; i < 8; i++)
		padded[size - 1 - i] = (uint64_t)len * 8 >> 8 * i;
	for (size_t at = 0; at < size; at += BLOCK_SIZE)
		add_block(state, padded + at);
	for (int i = 0; i < 5; i++)
		buf_printf(out, "%08" PRIx32, state[i]);
}
