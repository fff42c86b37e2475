#include "watch/trap/unrouted.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"

#define FILE_MAX (64 << 10)

/* The first line names the columns of the second. */
uint64_t unrouted_parse_ipv4(const char *text)
{
	const char *name = strstr(text, " OutNoRoutes "), *value = strchr(text, '\n');

	if (!name || !value || name > value)
		return 0;
	for (const char *c = text; value && c <= name; c++)
		if (*c == ' ')
			value = strchr(value + 1, ' ');
	return value ? strtoull(value, NULL, 10) : 0;
}

uint64_t unrouted_parse_ipv6(const char *text)
{
	static const char name[] = "Ip6OutNoRoutes";
	const char *line = strstr(text, name);

	return line ? strtoull(line + strlen(name), NULL, 10) : 0;
}

uint64_t unrouted_count(void)
{
	AUTO_FREE char *ipv4 = file_read(AT_FDCWD, "/proc/self/net/snmp", FILE_MAX);
	AUTO_FREE char *ipv6 = file_read(AT_FDCWD, "/proc/self/net/snmp6", FILE_MAX);

	return unrouted_parse_ipv4(ipv4 ?: "") + unrouted_parse_ipv6(ipv6 ?: "");
}
