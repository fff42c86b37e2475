/* DNS messages, as far as a resolver that knows only the jar's own names needs them. Pure. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "watch/dns/allowed-names.h"

#define DNS_REPLY_MAX 512

/* The 255 bytes of the longest name, each written as \xNN. */
#define DNS_TEXT_MAX (255 * 4)

struct dns_exchange {
	bool attempt; /* the question was for a name that is not the jar's own */
	uint16_t type;
	/* Lower case, no final dot. A NUL, dot or backslash within a label is written \xNN. */
	char name[DNS_TEXT_MAX + 1];
	uint8_t reply[DNS_REPLY_MAX];
	size_t reply_len; /* 0 if the message deserves none */
};

/* Whether @name lies under .invalid, where no host can be. */
bool dns_is_invalid(const char *name);

/* Reads any @len bytes as a query, and answers it. */
void dns_answer(struct dns_exchange *exchange, const uint8_t *query, size_t len);

/* Replaces the NXDOMAIN that an attempt got with these addresses. */
void dns_grant(struct dns_exchange *exchange, const struct stand_in *addresses);
