#include <netinet/in.h>

#include "base/memory.h"
#include "watch/owner/sockets.h"
#include "watch/trap/unrouted.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	const struct flow flow = { .protocol = IPPROTO_TCP, .source_port = 1 };
	struct socket_info info;

	unrouted_parse_ipv4(text);
	unrouted_parse_ipv6(text);
	if (sockets_parse_line(text, &flow, &info) && !info.inode)
		abort();
	return 0;
}
