#include "watch/dns/dns.h"

#include <arpa/inet.h>
#include <arpa/nameser.h>
#include <stdio.h>

#include "base/text.h"
#include "base/wire.h"
#include "config/address.h"

/* The header's fields. */
#define FLAGS_AT 2
#define QUESTIONS_AT 4
#define ANSWERS_AT 6
#define AUTHORITIES_AT 8
#define ADDITIONALS_AT 10

/* The OPT record of EDNS (RFC 6891), from its name on, which is the root. */
#define OPT_SIZE (1 + NS_RRFIXEDSZ)
#define OPT_TYPE_AT 1
#define OPT_PAYLOAD_AT 3
#define OPT_CODE_AT 5
#define OPT_VERSION_AT 6
#define OPT_FLAGS_AT 7
#define OPT_DNSSEC_OK 0x8000

#define FLAG_RESPONSE 0x8000
#define FLAG_OPCODE 0x7800
#define FLAG_AUTHORITATIVE 0x0400
#define FLAG_RECURSION_DESIRED 0x0100
#define FLAG_RECURSION_AVAILABLE 0x0080
#define FLAG_CODE 0x000f

/* Further allowed names share one pair of addresses, which stands for none of them. */
#define GRANTED_MAX 16384

static char *put_label(char *text, const uint8_t *label, size_t len)
{
	for (const uint8_t *c = label; c < label + len; c++) {
		if (!*c || *c == '.' || *c == '\\')
			text += snprintf(text, sizeof("\\xNN"), "\\x%02x", *c);
		else
			*text++ = (char)(*c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c);
	}
	return text;
}

/* Returns where the name ends, or 0. The first name in a message has nothing to point back to. */
static size_t read_name(char *name, const uint8_t *query, size_t len)
{
	size_t at = NS_HFIXEDSZ;
	char *text = name;

	for (; at < len && query[at]; at += 1 + query[at]) {
		size_t next = at + 1 + query[at];

		if (query[at] > NS_MAXLABEL || next >= len || next - NS_HFIXEDSZ >= NS_MAXCDNAME)
			return 0;
		if (text != name)
			*text++ = '.';
		text = put_label(text, query + at + 1, query[at]);
	}
	if (text == name)
		*text++ = '.';
	*text = '\0';
	return at < len ? at + 1 : 0;
}

static bool is_within(const char *name, const char *domain)
{
	size_t len = strlen(name), tail = strlen(domain);

	return len >= tail && streq(name + len - tail, domain) &&
	       (len == tail || name[len - tail - 1] == '.');
}

bool dns_is_invalid(const char *name)
{
	return is_within(name, "invalid");
}

/* What hosts files call loopback. A client may skip that file, or find only one family there. */
static bool names_loopback(const char *name)
{
	static const char *const names[] = {
		"localhost.localdomain",
		"localhost4",
		"localhost4.localdomain4",
		"localhost6",
		"localhost6.localdomain6",
		"ip6-localhost",
		"ip6-loopback",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (streq(name, names[i]))
			return true;
	return is_within(name, "localhost");
}

/* The multicast groups that hosts files list, for IPv6 alone. */
static bool names_group(const char *name)
{
	return streq(name, "ip6-allnodes") || streq(name, "ip6-allrouters");
}

static const char *name_of(const struct host *address)
{
	if (streq(address->text, JAR_ADDRESS4) || streq(address->text, JAR_ADDRESS6))
		return JAR_HOSTNAME;
	return host_is_loopback(address) ? "localhost" : NULL;
}

static bool is_wanted(const struct dns_exchange *exchange, uint16_t type)
{
	return !exchange->refused && (exchange->type == type || exchange->type == ns_t_any);
}

static void add_record(struct dns_exchange *exchange, uint16_t type, const void *data, size_t len)
{
	/* A pointer to the question's name, the type, the class, no time to live, the length. */
	const uint16_t head[] = { NS_CMPRSFLGS << 8 | NS_HFIXEDSZ, type, ns_c_in, 0, 0, len };
	size_t opt = wire_get16(exchange->reply + ADDITIONALS_AT) ? OPT_SIZE : 0;
	uint8_t *at = exchange->reply + exchange->reply_len - opt;

	memmove(at + sizeof(head) + len, at, opt);
	for (size_t i = 0; i < ARRAY_SIZE(head); i++, at += 2)
		wire_put16(at, head[i]);
	memcpy(at, data, len);
	exchange->reply_len += sizeof(head) + len;
	wire_put16(exchange->reply + ANSWERS_AT, wire_get16(exchange->reply + ANSWERS_AT) + 1);
}

static ns_rcode add_addresses(struct dns_exchange *exchange, const char *ipv4, const char *ipv6)
{
	struct in6_addr address;

	if (is_wanted(exchange, ns_t_a) && inet_pton(AF_INET, ipv4, &address) == 1)
		add_record(exchange, ns_t_a, &address, NS_INADDRSZ);
	if (is_wanted(exchange, ns_t_aaaa) && inet_pton(AF_INET6, ipv6, &address) == 1)
		add_record(exchange, ns_t_aaaa, &address, NS_IN6ADDRSZ);
	return ns_r_noerror;
}

static ns_rcode add_pointer(struct dns_exchange *exchange, const char *label)
{
	uint8_t name[NS_MAXLABEL + 2] = { strlen(label) };

	memcpy(name + 1, label, name[0] + 1);
	if (is_wanted(exchange, ns_t_ptr))
		add_record(exchange, ns_t_ptr, name, name[0] + 2);
	return ns_r_noerror;
}

static ns_rcode resolve(struct dns_exchange *exchange)
{
	const char *name = exchange->name;
	struct host address;

	if (names_loopback(name))
		return add_addresses(exchange, "127.0.0.1", "::1");
	if (streq(name, JAR_HOSTNAME))
		return add_addresses(exchange, JAR_ADDRESS4, JAR_ADDRESS6);
	if (host_from_reverse(&address, name)) {
		const char *own = name_of(&address);

		if (own)
			return add_pointer(exchange, own);
		exchange->attempt = !streq(address.text, "::") && !streq(address.text, "0.0.0.0");
	} else {
		exchange->attempt = !dns_is_invalid(name) && !is_within(name, "127.in-addr.arpa") &&
				    !names_group(name);
	}
	/* Any softer failure makes clients try again. */
	return ns_r_nxdomain;
}

/* Returns where the name at @at ends, which may be beyond @len. */
static size_t skip_name(const uint8_t *query, size_t len, size_t at)
{
	while (at < len && query[at] && query[at] <= NS_MAXLABEL)
		at += 1 + query[at];
	return at + (at < len && query[at] ? 2 : 1);
}

/*
 * Sets @opt if there is an OPT record, and returns whether it is the only one and is named for the
 * root. A long datagram arrives cut short.
 */
static bool find_opt(const uint8_t *query, size_t len, const uint8_t **opt)
{
	size_t before = wire_get16(query + ANSWERS_AT) + wire_get16(query + AUTHORITIES_AT);
	size_t at = NS_HFIXEDSZ;
	bool sound = true;

	for (size_t i = 0; i < wire_get16(query + QUESTIONS_AT) && at < len; i++)
		at = skip_name(query, len, at) + NS_QFIXEDSZ;
	for (size_t i = 0; i < before + wire_get16(query + ADDITIONALS_AT); i++) {
		size_t fields = skip_name(query, len, at);

		if (fields + NS_RRFIXEDSZ > len)
			break;
		if (i >= before && wire_get16(query + fields) == ns_t_opt) {
			sound = !*opt && !query[at];
			*opt = query + fields - 1;
		}
		at = fields + NS_RRFIXEDSZ + wire_get16(query + fields + NS_RRFIXEDSZ - 2);
	}
	return sound;
}

/* Answers an OPT record with one of version 0 that has no options. */
static ns_rcode answer_opt(struct dns_exchange *exchange, const uint8_t *query, size_t len)
{
	uint8_t *ours = exchange->reply + exchange->reply_len;
	const uint8_t *theirs = NULL;
	bool sound = find_opt(query, len, &theirs);

	if (!theirs)
		return ns_r_noerror;
	wire_put16(ours + OPT_TYPE_AT, ns_t_opt);
	wire_put16(ours + OPT_PAYLOAD_AT, DNS_REPLY_MAX);
	wire_put16(ours + OPT_FLAGS_AT, wire_get16(theirs + OPT_FLAGS_AT) & OPT_DNSSEC_OK);
	wire_put16(exchange->reply + ADDITIONALS_AT, 1);
	exchange->reply_len += OPT_SIZE;
	if (!sound)
		return ns_r_formerr;
	return theirs[OPT_VERSION_AT] ? ns_r_badvers : ns_r_noerror;
}

/* Repeats the first question in the reply, and returns its class, or -1 if there is none. */
static int take_question(struct dns_exchange *exchange, const uint8_t *query, size_t len)
{
	size_t end = read_name(exchange->name, query, len);

	if (!wire_get16(query + QUESTIONS_AT) || !end || end + NS_QFIXEDSZ > len)
		return -1;
	exchange->type = wire_get16(query + end);
	exchange->reply_len = end + NS_QFIXEDSZ;
	memcpy(exchange->reply + NS_HFIXEDSZ, query + NS_HFIXEDSZ,
	       exchange->reply_len - NS_HFIXEDSZ);
	wire_put16(exchange->reply + QUESTIONS_AT, 1);
	return wire_get16(query + end + 2);
}

static ns_rcode answer_question(struct dns_exchange *exchange, const uint8_t *query, size_t len)
{
	bool standard = !(wire_get16(query + FLAGS_AT) & FLAG_OPCODE);
	int class = standard ? take_question(exchange, query, len) : -1;
	ns_rcode fault = answer_opt(exchange, query, len);

	if (class < 0)
		return fault ?: standard ? ns_r_formerr : ns_r_notimpl;
	if (!fault && class != ns_c_in && class != ns_c_any)
		fault = ns_r_refused;
	exchange->refused = fault;

	/* Whatever else is wrong with it, a question for a foreign name is an attempt. */
	ns_rcode code = resolve(exchange);

	return fault ?: code;
}

void dns_answer(struct dns_exchange *exchange, const uint8_t *query, size_t len)
{
	*exchange = (struct dns_exchange){ 0 };
	/* Answering an answer could go on for ever. */
	if (len < NS_HFIXEDSZ || wire_get16(query + FLAGS_AT) & FLAG_RESPONSE)
		return;
	exchange->reply_len = NS_HFIXEDSZ;

	uint16_t flags = wire_get16(query + FLAGS_AT) & (FLAG_OPCODE | FLAG_RECURSION_DESIRED);
	ns_rcode code = answer_question(exchange, query, len);

	flags |= FLAG_RESPONSE | FLAG_RECURSION_AVAILABLE;
	if (code == ns_r_noerror || code == ns_r_nxdomain)
		flags |= FLAG_AUTHORITATIVE;
	/* Only an OPT record draws a code too large for the header, and it holds the rest. */
	if (code > FLAG_CODE)
		exchange->reply[exchange->reply_len - OPT_SIZE + OPT_CODE_AT] = code >> 4;
	wire_put16(exchange->reply, wire_get16(query));
	wire_put16(exchange->reply + FLAGS_AT, flags | (code & FLAG_CODE));
}

size_t dns_answer_frame(struct dns_exchange *exchange, const char *bytes, size_t len)
{
	const uint8_t *frame = (const uint8_t *)bytes;
	bool whole = len >= NS_INT16SZ && len - NS_INT16SZ >= wire_get16(frame);

	dns_answer(exchange, whole ? frame + NS_INT16SZ : frame, whole ? wire_get16(frame) : 0);
	return whole ? NS_INT16SZ + wire_get16(frame) : 0;
}

void dns_add_frame(struct buf *out, const struct dns_exchange *exchange)
{
	uint8_t prefix[NS_INT16SZ];

	if (!exchange->reply_len)
		return;
	wire_put16(prefix, exchange->reply_len);
	buf_add(out, prefix, sizeof(prefix));
	buf_add(out, exchange->reply, exchange->reply_len);
}

bool dns_is_foreign(const char *name)
{
	struct dns_exchange exchange = { .refused = true };

	snprintf(exchange.name, sizeof(exchange.name), "%s", name);
	resolve(&exchange);
	return exchange.attempt;
}

static void withdraw_refusal(struct dns_exchange *exchange)
{
	wire_put16(exchange->reply + FLAGS_AT, wire_get16(exchange->reply + FLAGS_AT) & ~FLAG_CODE);
}

static void withdraw_records(struct dns_exchange *exchange)
{
	size_t opt = wire_get16(exchange->reply + ADDITIONALS_AT) ? OPT_SIZE : 0;
	size_t end = skip_name(exchange->reply, exchange->reply_len, NS_HFIXEDSZ) + NS_QFIXEDSZ;

	if (!wire_get16(exchange->reply + ANSWERS_AT))
		return;
	memmove(exchange->reply + end, exchange->reply + exchange->reply_len - opt, opt);
	exchange->reply_len = end + opt;
	wire_put16(exchange->reply + ANSWERS_AT, 0);
}

void dns_supply(struct dns_exchange *exchange, const char *ipv4, const char *ipv6)
{
	withdraw_records(exchange);
	withdraw_refusal(exchange);
	add_addresses(exchange, ipv4, ipv6);
}

void dns_claim(struct dns_exchange *exchange)
{
	dns_supply(exchange, JAR_ADDRESS4, JAR_ADDRESS6);
}

void dns_grant(struct dns_exchange *exchange, struct strv *granted, const char *name)
{
	struct host ipv4, ipv6;
	size_t index = 0;

	if (exchange->refused)
		return;
	while (index < granted->len && !streq(granted->items[index], name))
		index++;
	if (index == granted->len && index < GRANTED_MAX)
		strv_add(granted, name);
	host_make_stand_in(&ipv4, AF_INET, index + 1);
	host_make_stand_in(&ipv6, AF_INET6, index + 1);
	dns_supply(exchange, ipv4.text, ipv6.text);
}

char *dns_granted_name(const struct strv *granted, const struct host *address)
{
	size_t number = host_stand_in_number(address);

	return number && number <= granted->len ? granted->items[number - 1] : NULL;
}
