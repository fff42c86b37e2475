#include <stdlib.h>
#include <string.h>

#include "watch/dns/dns.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_STRV struct strv granted = { 0 };
	struct dns_exchange exchange;

	dns_answer(&exchange, data, size);
	if (exchange.attempt)
		dns_grant(&exchange, &granted, exchange.name);
	if (exchange.reply_len > DNS_REPLY_MAX || strlen(exchange.name) > DNS_TEXT_MAX ||
	    (exchange.attempt && (!exchange.reply_len || !*exchange.name)))
		abort();
	return 0;
}
