#include <netinet/in.h>

#include "base/memory.h"
#include "watch/dropped-packets.h"
#include "watch/owner/socket-table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	const struct flow flow = { .protocol = IPPROTO_TCP, .source_port = 1 };
	struct socket_info info;

	dropped_packets_parse_snmp(text);
	dropped_packets_parse_snmp6(text);
	if (socket_table_parse_line(text, &flow, &info) && !info.inode)
		abort();
	return 0;
}
