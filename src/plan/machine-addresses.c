#include "plan/machine-addresses.h"

#include <ifaddrs.h>
#include <stdio.h>
#include <sys/random.h>

#include "base/tcp.h"

struct host_list machine_list_addresses(unsigned int flags)
{
	struct host_list list = { 0 };
	struct ifaddrs *all;

	if (getifaddrs(&all) < 0)
		return list;
	for (const struct ifaddrs *at = all; at; at = at->ifa_next) {
		int family = at->ifa_addr ? at->ifa_addr->sa_family : AF_UNSPEC;

		if ((family == AF_INET || family == AF_INET6) && (at->ifa_flags & flags) == flags)
			host_from_address(LIST_ADD(&list), family,
					  tcp_bytes((const union tcp_address *)at->ifa_addr));
	}
	freeifaddrs(all);
	return list;
}

int machine_choose_loopback(char text[LOOPBACK_TEXT_SIZE])
{
	uint8_t bytes[3];

	if (getrandom(bytes, sizeof(bytes), 0) < 0)
		return -1;
	snprintf(text, LOOPBACK_TEXT_SIZE, "127.%d.%d.%d", 1 + bytes[0] % 254, bytes[1],
		 1 + bytes[2] % 254);
	return 0;
}
