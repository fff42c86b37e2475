#include "proxy/http/body.h"

#include <sys/param.h>

#include "config/host-port.h"

struct body body_of_length(uint64_t length)
{
	return (struct body){ length ? BODY_COUNTED : BODY_COMPLETE, length };
}

bool body_is_text(char c)
{
	return c == '\t' || ((unsigned char)c >= ' ' && c != 0x7f);
}

static enum body_state expect(char c, char wanted, enum body_state next)
{
	return c == wanted ? next : BODY_MALFORMED;
}

static enum body_state within_line(char c, enum body_state same, enum body_state after_cr)
{
	return body_is_text(c) ? same : expect(c, '\r', after_cr);
}

static enum body_state after_size(char c)
{
	if (c == ' ' || c == '\t')
		return BODY_CHUNK_BLANK;
	return c == ';' ? BODY_CHUNK_EXTENSION : expect(c, '\r', BODY_CHUNK_SIZE_LF);
}

static enum body_state within_size(struct body *body, char c)
{
	int digit = hex_digit(c);

	if (digit < 0)
		return body->state == BODY_CHUNK_START ? BODY_MALFORMED : after_size(c);
	if (body->left > INT64_MAX >> 4)
		return BODY_MALFORMED;
	body->left = body->left << 4 | digit;
	return BODY_CHUNK_SIZE;
}

/* The bytes go on as they are, so only CRLF may end a line: servers differ on a bare LF. */
static enum body_state next_state(struct body *body, char c)
{
	switch (body->state) {
	case BODY_CHUNK_START:
	case BODY_CHUNK_SIZE:
		return within_size(body, c);
	case BODY_CHUNK_BLANK:
		return after_size(c);
	case BODY_CHUNK_EXTENSION:
		return within_line(c, BODY_CHUNK_EXTENSION, BODY_CHUNK_SIZE_LF);
	case BODY_CHUNK_SIZE_LF:
		return expect(c, '\n', body->left ? BODY_CHUNK_DATA : BODY_TRAILER_START);
	case BODY_CHUNK_CR:
		return expect(c, '\r', BODY_CHUNK_LF);
	case BODY_CHUNK_LF:
		return expect(c, '\n', BODY_CHUNK_START);
	case BODY_TRAILER_START:
		if (c == ' ' || c == '\t')
			return BODY_MALFORMED;
		return within_line(c, BODY_TRAILER, BODY_LAST_LF);
	case BODY_TRAILER:
		return within_line(c, BODY_TRAILER, BODY_TRAILER_LF);
	case BODY_TRAILER_LF:
		return expect(c, '\n', BODY_TRAILER_START);
	case BODY_LAST_LF:
		return expect(c, '\n', BODY_COMPLETE);
	default:
		return body->state;
	}
}

size_t body_scan(struct body *body, const char *bytes, size_t len)
{
	size_t at = 0;

	if (body->state == BODY_ENDLESS)
		return len;
	while (at < len && body->state != BODY_COMPLETE && body->state != BODY_MALFORMED) {
		if (body->state == BODY_COUNTED || body->state == BODY_CHUNK_DATA) {
			size_t run = MIN(body->left, len - at);

			at += run;
			body->left -= run;
			if (!body->left)
				body->state =
					body->state == BODY_COUNTED ? BODY_COMPLETE : BODY_CHUNK_CR;
		} else {
			body->state = next_state(body, bytes[at]);
			at += body->state != BODY_MALFORMED;
		}
	}
	return at;
}
