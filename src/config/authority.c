#include "config/authority.h"

#include <string.h>

int hex_digit(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	if (c >= 'a' && c <= 'f')
		return c - 'a' + 10;
	return c >= 'A' && c <= 'F' ? c - 'A' + 10 : -1;
}

size_t percent_decode(char *out, const char *text, size_t len)
{
	size_t written = 0;

	for (size_t i = 0; i < len; i++) {
		int high = text[i] == '%' && len - i > 2 ? hex_digit(text[i + 1]) : -1;
		int low = high < 0 ? -1 : hex_digit(text[i + 2]);

		if (low < 0) {
			out[written++] = text[i];
		} else {
			out[written++] = (char)(high << 4 | low);
			i += 2;
		}
	}
	return written;
}

bool authority_parse(struct authority *authority, const char *text, size_t len)
{
	const char *at = memrchr(text, '@', len);
	const char *start = at ? at + 1 : text;
	AUTO_FREE char *plain = xcalloc(len + 1, 1);

	authority->user_len = at ? at - text : 0;
	len = percent_decode(plain, start, text + len - start);
	/* An empty port stands for the scheme's own (RFC 3986, 3.2.3). */
	if (len > 0 && plain[len - 1] == ':')
		len--;
	return host_parse_with_port(&authority->host, &authority->port, plain, len);
}
