#include <string.h>

#include "base/memory.h"
#include "watch/packet-log.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE void *aligned = memcpy(xcalloc(size, 1), data, size);
	uint8_t reply[PACKET_UNREACHABLE_MAX];
	struct packet packet;
	size_t len = size;
	const uint8_t *content = packet_content(data, &len);

	if (content && content + len != data + size)
		abort();
	if (!packet_log_parse(&packet, aligned, size) && !packet_parse(&packet, data, size))
		return 0;
	/* The answer to an attempt must never be one itself. */
	if (packet_parse(&packet, reply, packet_unreachable(&packet, reply)))
		abort();
	return 0;
}
