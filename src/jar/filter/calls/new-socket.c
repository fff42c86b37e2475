/* The calls that make a socket, or choose the way of its packets. */
#include <errno.h>
#include <net/if.h>
#include <sys/param.h>

#include "base/fd.h"
#include "base/netlink.h"
#include "base/text.h"
#include "jar/filter/calls/traps.h"

int socket_tie(int fd)
{
	int device = 0;

	if (setsockopt(fd, SOL_SOCKET, SO_BINDTOIFINDEX, &(int){ LOOPBACK_INDEX }, sizeof(int)) ==
	    0)
		return 0;
	/* An outer jar has done it. */
	getsockopt(fd, SOL_SOCKET, SO_BINDTOIFINDEX, &device, &(socklen_t){ sizeof(device) });
	return device == LOOPBACK_INDEX ? 0 : -1;
}

/* The others, such as SCTP and MPTCP, have ways of their own to name an address. */
static bool is_watched(int type, int protocol)
{
	if (type == SOCK_STREAM)
		return !protocol || protocol == IPPROTO_TCP;
	if (type == SOCK_DGRAM)
		return !protocol || protocol == IPPROTO_UDP || protocol == IPPROTO_UDPLITE ||
		       protocol == IPPROTO_ICMP || protocol == IPPROTO_ICMPV6;
	/* init has no capability for a raw one, and the kernel says what is wrong with the rest. */
	return type != SOCK_SEQPACKET && type != SOCK_DCCP;
}

int64_t socket_handle(struct traps *traps, struct trap *trap)
{
	int family = (int)trap->arguments[0], flags = (int)trap->arguments[1];
	int type = flags & ~(SOCK_CLOEXEC | SOCK_NONBLOCK), protocol = (int)trap->arguments[2];
	bool is_ip = family == AF_INET || family == AF_INET6;

	/* The filter lets these three pass, unless they come by socketcall(). */
	if (!is_ip && family != AF_UNIX && family != AF_NETLINK && family != AF_ALG)
		return family == AF_PACKET ? -EPERM : -EAFNOSUPPORT;
	if (is_ip && !is_watched(type, protocol))
		return -EPROTONOSUPPORT;

	AUTO_CLOSE int fd = socket(family, flags | SOCK_CLOEXEC, protocol);
	/* A client may have set its socket up before it says where to, so this cannot wait. */
	bool may_leave = type == SOCK_STREAM && traps->services.lead_out;

	if (fd < 0 || (is_ip && !may_leave && socket_tie(fd) < 0))
		return -errno;
	trap->gift = (struct gift){ fd_take(&fd), -1, flags & SOCK_CLOEXEC };
	return 0;
}

/* To name `lo` is harmless. The kernel would refuse it for a socket that is tied already. */
static int64_t judge_device(const struct traps *traps, const struct trap *trap)
{
	char value[IFNAMSIZ] = "";
	struct socket_kind kind;

	if (trap_socket_kind(trap, &kind) < 0)
		return -errno;
	if (call_read(&trap->call, trap->arguments[3], value,
		      MIN((uint32_t)trap->arguments[4], sizeof(value) - 1)) < 0)
		return trap_failure();
	if ((int)trap->arguments[2] == SO_BINDTODEVICE
		    ? !streq(value, "lo")
		    : arguments_word((uint8_t *)value, 0, sizeof(int)) != LOOPBACK_INDEX)
		return -EPERM;
	return kind.protocol == PROTOCOL_TCP && traps->services.lead_out ? CALL_GOES_ON : 0;
}

/* The filter answers most options itself, unless they come by socketcall(). */
int64_t option_handle(const struct traps *traps, const struct trap *trap)
{
	uint32_t level = trap->arguments[1], name = trap->arguments[2];

	FOR_EACH(rule, &traps_rules)
		if (rule->test == TEST_OPTION && rule->value >> 16 == level &&
		    (rule->value & UINT16_MAX) == name)
			return rule->call ? judge_device(traps, trap) : -rule->error;
	return CALL_GOES_ON;
}
