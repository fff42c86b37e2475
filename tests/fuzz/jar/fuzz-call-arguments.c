#include <netinet/in.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "jar/filter/calls/arguments.h"

/* init decides by the text, and the kernel goes by the bytes. */
static void read_destination(int family, const uint8_t *data, size_t size)
{
	struct destination to;
	struct host again;

	if (!arguments_destination(&to, family, data, size))
		return;
	if (to.port != (data[2] << 8 | data[3]) ||
	    !host_parse(&again, to.host.text, strlen(to.host.text)))
		abort();

	size_t len = again.family == AF_INET ? sizeof(struct in_addr) : sizeof(struct in6_addr);
	size_t end = family == AF_INET ? offsetof(struct sockaddr_in, sin_zero)
				       : offsetof(struct sockaddr_in6, sin6_scope_id);

	if (memcmp(again.address, data + end - len, len) != 0)
		abort();
}

static void read_unix_name(const uint8_t *data, size_t size)
{
	struct unix_name name;

	if (!arguments_unix_name(&name, data, size))
		return;

	size_t len = strlen(name.text), room = size - offsetof(struct sockaddr_un, sun_path);

	if (name.is_path ? len > room : len != room)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *line = xstrndup((const char *)data, size);
	const char *bound;

	read_destination(AF_INET, data, size);
	read_destination(AF_INET6, data, size);
	read_unix_name(data, size);
	arguments_steer(data, size, sizeof(uint32_t));
	arguments_steer(data, size, sizeof(uint64_t));
	arguments_unix_server(line, &bound);
	if (strchr(bound, '\n'))
		abort();
	return 0;
}
