#include "config/host.h"

#include <arpa/inet.h>

#include "base/buf.h"
#include "base/text.h"
#include "base/wire.h"

#define LABEL_MAX 63
#define MAPPED_BITS 96 /* of ::ffff:0:0/96 */
#define DIGITS "0123456789"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyz-_" DIGITS

static const struct range {
	int family;
	uint8_t address[16];
	unsigned int prefix;
} local_ranges[] = {
	{ AF_INET, { 0 }, 8 },
	{ AF_INET, { 127 }, 8 },
	{ AF_INET, { 169, 254 }, 16 },
	{ AF_INET6, { 0 }, 127 }, /* :: and ::1 */
	{ AF_INET6, { 0xfe, 0x80 }, 10 },
};

static unsigned int address_bits(const struct host *host)
{
	return host->family == AF_INET ? 32 : 128;
}

static bool same_prefix(const uint8_t *a, const uint8_t *b, unsigned int bits)
{
	unsigned int whole = bits / 8, rest = bits % 8;

	return memcmp(a, b, whole) == 0 && (rest == 0 || (a[whole] ^ b[whole]) >> (8 - rest) == 0);
}

/* Whether every address that shares @prefix bits with @host is local. */
static bool range_is_local(const struct host *host, unsigned int prefix)
{
	for (size_t i = 0; i < ARRAY_SIZE(local_ranges); i++) {
		const struct range *range = &local_ranges[i];

		if (range->family == host->family && prefix >= range->prefix &&
		    same_prefix(range->address, host->address, range->prefix))
			return true;
	}
	return false;
}

bool host_is_local(const struct host *host)
{
	return range_is_local(host, address_bits(host));
}

void host_from_address(struct host *host, int family, const void *address)
{
	static const uint8_t mapped[MAPPED_BITS / 8] = { [10] = 0xff, 0xff };
	const uint8_t *bytes = address;

	if (family == AF_INET6 && memcmp(bytes, mapped, sizeof(mapped)) == 0) {
		family = AF_INET;
		bytes += sizeof(mapped);
	}
	*host = (struct host){ .family = family };
	memcpy(host->address, bytes, address_bits(host) / 8);
	inet_ntop(family, host->address, host->text, sizeof(host->text));
}

void host_make_stand_in(struct host *host, int family, uint16_t number)
{
	uint8_t address4[4] = { 198, 18 }, address6[16] = { 0x20, 0x01, 0x00, 0x02 };

	wire_put16(address4 + 2, number);
	wire_put16(address6 + 14, number);
	host_from_address(host, family, family == AF_INET ? address4 : address6);
}

uint16_t host_stand_in_number(const struct host *host)
{
	uint16_t number = wire_get16(host->address + address_bits(host) / 8 - 2);
	struct host made;

	if (host->family == AF_UNSPEC)
		return 0;
	host_make_stand_in(&made, host->family, number);
	return streq(made.text, host->text) ? number : 0;
}

bool host_from_reverse(struct host *host, const char *name)
{
	static const char hex[] = DIGITS "abcdef";
	const char *zone = strstr(name, ".in-addr.arpa");
	uint8_t address[16] = { 0 };

	if (zone && streq(zone, ".in-addr.arpa")) {
		AUTO_FREE char *backwards = xstrndup(name, zone - name);
		uint32_t number;

		if (inet_pton(AF_INET, backwards, &number) != 1)
			return false;
		host_from_address(host, AF_INET, &(uint32_t){ __builtin_bswap32(number) });
		return true;
	}
	for (size_t i = 0; i < 2 * sizeof(address); i++, name += 2) {
		const char *digit = *name ? strchr(hex, *name) : NULL;

		if (!digit || name[1] != '.')
			return false;
		address[15 - i / 2] |= (digit - hex) << (i % 2 * 4);
	}
	host_from_address(host, AF_INET6, address);
	return streq(name, "ip6.arpa");
}

/* inet_aton() knows the spellings that getaddrinfo() would take for an address. */
static bool parse_address(struct host *host, int family, const char *text)
{
	struct in6_addr address;

	if (family == AF_INET ? !inet_aton(text, (struct in_addr *)&address)
			      : inet_pton(AF_INET6, text, &address) != 1)
		return false;
	host_from_address(host, family, &address);
	return true;
}

static bool is_number(const char *label)
{
	const char *hex = text_after(label, "0x");

	return hex ? !hex[strspn(hex, DIGITS "abcdef")] : !label[strspn(label, DIGITS)];
}

/* @text is in lower case. What ends in a number is an IPv4 address or nothing, as in a URL. */
static bool parse_labels(struct host *host, const char *text)
{
	const char *label = text;

	for (;;) {
		size_t len = strspn(label, NAME_LETTERS);

		if (len == 0 || len > LABEL_MAX || (label[len] && label[len] != '.'))
			return false;
		if (!label[len])
			break;
		label += len + 1;
	}
	if (is_number(label))
		return parse_address(host, AF_INET, text);
	*host = (struct host){ .family = AF_UNSPEC };
	memcpy(host->text, text, strlen(text));
	return true;
}

bool host_parse(struct host *host, const char *text, size_t len)
{
	bool bracketed = len >= 2 && text[0] == '[' && text[len - 1] == ']';
	char lower[HOST_TEXT_MAX + 1] = "";

	if (bracketed) {
		text++;
		len -= 2;
	} else if (len > 0 && text[len - 1] == '.' && !memchr(text, ':', len)) {
		len--;
	}
	if (len == 0 || len > HOST_TEXT_MAX || memchr(text, '\0', len))
		return false;
	for (size_t i = 0; i < len; i++)
		lower[i] = (char)(text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i]);
	return bracketed || strchr(lower, ':') ? parse_address(host, AF_INET6, lower)
					       : parse_labels(host, lower);
}

bool port_parse(uint16_t *port, const char *text, size_t len, unsigned int least)
{
	unsigned int number = 0;

	for (size_t i = 0; i < len; i++) {
		if (text[i] < '0' || text[i] > '9')
			return false;
		number = number * 10 + (text[i] - '0');
		if (number > UINT16_MAX)
			return false;
	}
	*port = number;
	return len && number >= least;
}

bool host_parse_with_port(struct host *host, uint16_t *port, const char *text, size_t len)
{
	const char *bracket = len > 0 && text[0] == '[' ? memchr(text, ']', len) : NULL;
	const char *from = bracket ? bracket : text, *end = text + len;
	const char *colon = memchr(from, ':', end - from);

	*port = 0;
	if (colon && !port_parse(port, colon + 1, end - colon - 1, 1))
		return false;
	return host_parse(host, text, colon ? (size_t)(colon - text) : len);
}

bool host_list_has(const struct host_list *list, const struct host *host)
{
	FOR_EACH(listed, list)
		if (streq(listed->text, host->text))
			return true;
	return false;
}

char *host_format(const char *host, uint16_t port)
{
	AUTO_BUF struct buf out = { 0 };

	buf_printf(&out, strchr(host, ':') ? "[%s]" : "%s", host);
	if (port)
		buf_printf(&out, ":%u", port);
	return buf_take(&out);
}

char *host_pattern_format(const struct host_pattern *pattern)
{
	AUTO_FREE char *host = host_format(pattern->host.text, 0);
	AUTO_BUF struct buf out = { 0 };

	buf_printf(&out, "%s%s", pattern->subdomains ? "*." : "", host);
	if (pattern->host.family != AF_UNSPEC && pattern->prefix < address_bits(&pattern->host))
		buf_printf(&out, "/%u", pattern->prefix);
	if (pattern->port)
		buf_printf(&out, ":%u", pattern->port);
	return buf_take(&out);
}

static int refuse_host(const char *text, struct error *error)
{
	error_fill(error, 0, "not a host name or an address");
	for (const char *c = text; *c; c++)
		if (*c & 0x80)
			return error_remedy(error, "write an international name in its xn-- form");
	if (strpbrk(text, ", "))
		return error_remedy(error, "give one host at a time");
	if (text[0] == '.' && text[1])
		return error_remedy(error, "for the subdomains of a name, write *%s", text);
	return error_remedy(error, "write NAME, *.NAME, 192.0.2.7, [2001:db8::7] or 192.0.2.0/24, "
				   "each with or without :PORT");
}

/* Cuts ":PORT" off @text. The colons of a bare IPv6 address start no port. */
static int cut_port(struct host_pattern *pattern, char *text, struct error *error)
{
	char *colon = strrchr(text, ':');

	if (!colon || strpbrk(colon, "]/"))
		return 0;
	if (colon != strchr(text, ':') && !strpbrk(text, "]/"))
		return 0;
	if (!port_parse(&pattern->port, colon + 1, strlen(colon + 1), 1)) {
		error_fill(error, 0, "the port must be a number from 1 to 65535");
		return error_remedy(error, "write HOST:443, or leave the port out");
	}
	*colon = '\0';
	return 0;
}

/* A stray bit is more often a slip than a wish for the whole range, so it is refused. */
static int check_range(const struct host_pattern *pattern, struct error *error)
{
	struct host_pattern range = *pattern;
	AUTO_FREE char *text = NULL;
	uint8_t address[16];

	memcpy(address, pattern->host.address, sizeof(address));
	for (unsigned int bit = pattern->prefix; bit < 128; bit++)
		address[bit / 8] &= ~(0x80 >> bit % 8);
	if (memcmp(address, pattern->host.address, sizeof(address)) == 0)
		return 0;
	host_from_address(&range.host, pattern->host.family, address);
	text = host_pattern_format(&range);
	error_fill(error, 0, "the address has bits set beyond its prefix");
	return error_remedy(error, "write %s for the range, or leave the prefix out", text);
}

/* ADDRESS/BITS, [V6]/BITS or [V6/BITS]. */
static int parse_range(struct host_pattern *pattern, char *text, struct error *error)
{
	char *last = text + strlen(text) - 1, *slash = strchr(text, '/');
	unsigned int skipped;
	uint64_t prefix;

	if (text[0] == '[' && *last == ']') {
		*last = '\0';
		text++;
	}
	*slash = '\0';
	if (!host_parse(&pattern->host, text, strlen(text)))
		return refuse_host(text, error);
	if (pattern->host.family == AF_UNSPEC) {
		error_fill(error, 0, "a host pattern has no path");
		return error_remedy(error, "write the host alone: %s", pattern->host.text);
	}
	skipped = pattern->host.family == AF_INET && strchr(text, ':') ? MAPPED_BITS : 0;
	if (!text_to_number(slash + 1, skipped + address_bits(&pattern->host), &prefix) ||
	    prefix < skipped) {
		error_fill(error, 0, "the prefix must be a number from %u to %u", skipped,
			   skipped + address_bits(&pattern->host));
		return error_remedy(error,
				    "write a range like 192.0.2.0/24, or leave the prefix out");
	}
	pattern->prefix = prefix - skipped;
	return check_range(pattern, error);
}

static int parse_single(struct host_pattern *pattern, const char *text, struct error *error)
{
	const char *parent = text_after(text, "*.");
	const char *name = parent ? parent : text;
	uint16_t port;

	/* As an address, 8080 would be 0.0.31.144, which nobody means. */
	if (port_parse(&port, text, strlen(text), 1)) {
		error_fill(error, 0, "a port needs its host");
		return error_remedy(error, "write HOST:%u", port);
	}
	if (!host_parse(&pattern->host, name, strlen(name)) ||
	    (parent && pattern->host.family != AF_UNSPEC))
		return refuse_host(text, error);
	pattern->subdomains = parent;
	if (pattern->host.family != AF_UNSPEC)
		pattern->prefix = address_bits(&pattern->host);
	return 0;
}

int host_pattern_parse(struct host_pattern *pattern, const char *text, struct error *error)
{
	AUTO_FREE char *copy = xstrdup(text);

	*pattern = (struct host_pattern){ 0 };
	if (strstr(text, "://")) {
		error_fill(error, 0, "a host pattern is not a URL");
		return error_remedy(error, "write the host alone, as NAME or NAME:PORT");
	}
	if (cut_port(pattern, copy, error) < 0)
		return -1;
	return strchr(copy, '/') ? parse_range(pattern, copy, error)
				 : parse_single(pattern, copy, error);
}

int host_pattern_check(const char *text, struct error *error)
{
	struct host_pattern pattern;

	return host_pattern_parse(&pattern, text, error);
}

int host_patterns_add(struct host_patterns *patterns, const char *text, struct error *error)
{
	struct host_pattern pattern;

	if (host_pattern_parse(&pattern, text, error) < 0)
		return -1;
	*LIST_ADD(patterns) = pattern;
	return 0;
}

void host_patterns_clear(struct host_patterns *patterns)
{
	free(patterns->items);
	*patterns = (struct host_patterns){ 0 };
}

static bool is_subdomain(const char *name, const char *parent)
{
	size_t len = strlen(name), tail = strlen(parent);

	return len > tail + 1 && name[len - tail - 1] == '.' &&
	       strcasecmp(name + len - tail, parent) == 0;
}

bool host_is_loopback(const struct host *host)
{
	if (host->family == AF_UNSPEC)
		return streq(host->text, "localhost") || is_subdomain(host->text, "localhost");
	return host->family == AF_INET ? host->address[0] == 127 : streq(host->text, "::1");
}

bool host_pattern_covers(const struct host_pattern *pattern, const struct host *host)
{
	if (pattern->host.family != host->family)
		return false;
	if (host->family != AF_UNSPEC)
		return same_prefix(pattern->host.address, host->address, pattern->prefix);
	return pattern->subdomains ? is_subdomain(host->text, pattern->host.text)
				   : streq(host->text, pattern->host.text);
}

bool host_patterns_ignore(const struct host_patterns *patterns, const char *host, int port)
{
	struct host parsed, asked;
	bool well_formed = host_parse(&parsed, host, strlen(host));
	bool question = port <= 0 && (!well_formed || parsed.family == AF_UNSPEC);
	bool reverse = question && host_from_reverse(&asked, host);

	FOR_EACH(pattern, patterns) {
		if (pattern->port && pattern->port != port && !question)
			continue;
		if (reverse && host_pattern_covers(pattern, &asked))
			return true;
		/* DNS carries any bytes, and "My Printer.lan" lies below "lan" all the same. */
		if (well_formed ? host_pattern_covers(pattern, &parsed)
				: pattern->subdomains && is_subdomain(host, pattern->host.text))
			return true;
	}
	return false;
}

bool host_patterns_allow(const struct host_patterns *patterns, const struct host *host,
			 uint16_t port)
{
	bool local = host_is_local(host);

	FOR_EACH(pattern, patterns) {
		if (pattern->port ? pattern->port != port : port != 80 && port != 443)
			continue;
		if (host_pattern_covers(pattern, host) &&
		    (!local || range_is_local(&pattern->host, pattern->prefix)))
			return true;
	}
	return false;
}
