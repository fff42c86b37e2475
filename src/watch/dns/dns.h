/* DNS messages, as far as a resolver that knows only the jar's own names needs them. Pure. */
#pragma once

#include "base/buf.h"
#include "base/strv.h"
#include "config/host.h"

#define DNS_REPLY_MAX 512

/* The 255 bytes of the longest name, each written as \xNN. */
#define DNS_TEXT_MAX (255 * 4)

struct dns_exchange {
	bool attempt; /* the question was for a name that is not the jar's own */
	uint16_t type;
	bool refused; /* the reply is an error, and takes no address */
	/* Lower case, no final dot. A NUL, dot or backslash within a label is written \xNN. */
	char name[DNS_TEXT_MAX + 1];
	uint8_t reply[DNS_REPLY_MAX];
	size_t reply_len; /* 0 if the message deserves none */
};

/* Whether @name lies under .invalid, where no host can be. */
bool dns_is_invalid(const char *name);

/* Reads any @len bytes as a query, and answers it. */
void dns_answer(struct dns_exchange *exchange, const uint8_t *query, size_t len);

/* Over TCP, its length comes before each. Returns how many bytes it used, or 0 to wait for more. */
size_t dns_answer_frame(struct dns_exchange *exchange, const char *bytes, size_t len);
void dns_add_frame(struct buf *out, const struct dns_exchange *exchange);

/* Whether a question for @name would be an attempt. */
bool dns_is_foreign(const char *name);

/* Replaces the answer, such as the NXDOMAIN of an attempt, with these addresses. One may be "". */
void dns_supply(struct dns_exchange *exchange, const char *ipv4, const char *ipv6);
/* The same with the jar's own. */
void dns_claim(struct dns_exchange *exchange);

/*
 * Replaces the NXDOMAIN that an attempt got with made-up addresses for @name, which joins @granted.
 * Some clients look an allowed host up before they use the proxy, which is no attempt. One that
 * then connects to the answer is caught like any other, and the address tells which name it meant.
 */
void dns_grant(struct dns_exchange *exchange, struct strv *granted, const char *name);

/* The one of @granted that @address was made up for, or NULL. */
char *dns_granted_name(const struct strv *granted, const struct host *address);
