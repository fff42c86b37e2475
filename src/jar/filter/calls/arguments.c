#include "jar/filter/calls/arguments.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/netlink.h"
#include "base/tcp.h"

#define LISTENS 0x10000

/* Every ABI of the filter's is little-endian. */
uint64_t arguments_word(const uint8_t *bytes, size_t index, size_t word)
{
	uint64_t value = 0;

	memcpy(&value, bytes + index * word, word);
	return value;
}

bool arguments_destination(struct destination *to, int family, const void *address, size_t len)
{
	union tcp_address copy = { .v6 = { 0 } };

	if (len <
	    (family == AF_INET ? sizeof(copy.v4) : offsetof(struct sockaddr_in6, sin6_scope_id)))
		return false;
	memcpy(&copy, address, MIN(len, sizeof(copy)));
	copy.any.sa_family = family;
	host_from_address(&to->host, family, tcp_bytes(&copy));
	to->port = tcp_port(&copy);
	return true;
}

static bool names_other_device(const uint8_t *data, size_t len, size_t at)
{
	return len >= at + sizeof(int) &&
	       arguments_word(data + at, 0, sizeof(int)) > LOOPBACK_INDEX;
}

static bool steers(uint64_t level, uint64_t type, const uint8_t *data, size_t len)
{
	if (level == SOL_IP)
		return type == IP_RETOPTS ||
		       (type == IP_PKTINFO && names_other_device(data, len, 0));
	if (level != SOL_IPV6)
		return false;
	if (type == IPV6_PKTINFO || type == IPV6_2292PKTINFO)
		return names_other_device(data, len, sizeof(struct in6_addr));
	return type == IPV6_RTHDR || type == IPV6_2292RTHDR;
}

bool arguments_steer(const uint8_t *control, size_t len, size_t word)
{
	/* Each item starts with its length, its level and its type. */
	const size_t head = word + 2 * sizeof(int);

	for (size_t at = 0, size; at + head <= len; at += roundup(size, word)) {
		const uint8_t *item = control + at;

		size = arguments_word(item, 0, word);
		/* The kernel refuses the whole message. */
		if (size < head || size > len - at)
			return false;
		if (steers(arguments_word(item + word, 0, sizeof(int)),
			   arguments_word(item + word, 1, sizeof(int)), item + head, size - head))
			return true;
	}
	return false;
}

bool arguments_unix_name(struct unix_name *name, const void *address, size_t len)
{
	const size_t head = offsetof(struct sockaddr_un, sun_path);

	if (len < head || len > sizeof(struct sockaddr_un))
		return false;
	*name = (struct unix_name){ 0 };
	memcpy(name->text, (const char *)address + head, len - head);
	name->is_path = *name->text;
	for (size_t i = 0; !name->is_path && i < len - head; i++)
		name->text[i] = (char)(name->text[i] ?: '@');
	return true;
}

/* "Num: RefCount Protocol Flags Type St Inode Path" */
ino_t arguments_unix_server(char *line, const char **bound)
{
	unsigned long fields[6] = { 0 };
	char *rest = line + strcspn(line, " ");

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		fields[i] = strtoul(rest, &rest, i == 5 ? 10 : 16);
	rest[strcspn(rest, "\n")] = '\0';
	*bound = rest + (*rest == ' ');
	return (fields[2] & LISTENS) || fields[3] == SOCK_DGRAM ? fields[5] : 0;
}
