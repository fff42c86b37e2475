#include "watch/dns/allowed-names.h"

#include "base/text.h"
#include "base/wire.h"

/* Further names share one pair of addresses, which stands for none of them. */
#define NAMES_MAX 16384

/* The ranges for benchmarks, of RFC 2544 and RFC 5180. The last two bytes number the name. */
static const uint8_t range4[4] = { 198, 18 }, range6[16] = { 0x20, 0x01, 0x00, 0x02 };

struct stand_in stand_in_for(struct strv *names, const char *name)
{
	struct stand_in stand_in;
	size_t index = 0;

	while (index < names->len && !streq(names->items[index], name))
		index++;
	if (index == names->len && index < NAMES_MAX)
		strv_add(names, name);
	memcpy(&stand_in.ipv4, range4, sizeof(range4));
	memcpy(&stand_in.ipv6, range6, sizeof(range6));
	wire_put16((uint8_t *)&stand_in.ipv4 + sizeof(range4) - 2, index + 1);
	wire_put16(stand_in.ipv6.s6_addr + sizeof(range6) - 2, index + 1);
	return stand_in;
}

char *stand_in_name(const struct strv *names, const struct host *address)
{
	bool ipv4 = address->family == AF_INET;
	size_t shared = (ipv4 ? sizeof(range4) : sizeof(range6)) - 2;
	size_t number = wire_get16(address->address + shared);

	if (memcmp(address->address, ipv4 ? range4 : range6, shared) != 0)
		return NULL;
	return number && number <= names->len ? names->items[number - 1] : NULL;
}
