/* The calls that make a socket of IP, or give one an address to reach. */
#include <errno.h>
#include <limits.h>
#include <sys/param.h>
#include <sys/un.h>

#include "base/fd.h"
#include "base/netlink.h"
#include "base/text.h"
#include "config/address.h"
#include "jar/filter/calls/payload.h"
#include "jar/filter/calls/traps.h"

#define CONTROL_MAX (128 << 10)

/* A call with an address of IP. */
struct request {
	struct traps *traps;
	struct trap *trap;
	const struct payload *payload; /* NULL for connect() */
	struct destination to;
	struct socket_kind kind;
};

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

static bool is_loopback(const struct host *host)
{
	return host_is_loopback(host) || streq(host->text, "0.0.0.0") || streq(host->text, "::");
}

/* The host's own name has an address of the container's, on which a test may run its server. */
static bool is_own_server(const struct request *request)
{
	const struct destination *to = &request->to;
	struct flow server = {
		.family = to->host.family,
		.protocol = request->kind.protocol == PROTOCOL_TCP ? IPPROTO_TCP : IPPROTO_UDP,
		.source_port = to->port,
	};
	struct traps *traps = request->traps;
	struct socket_info info;

	if (!host_files_is_own(&traps->files, &to->host, traps->plan->caller.kept_name))
		return false;
	memcpy(server.source, to->host.address, sizeof(server.source));
	return !socket_table_find(&traps->sockets, &server, &info) || traps_hold(traps, info.inode);
}

static struct attempt describe(const struct request *request)
{
	const struct destination *to = &request->to;
	struct traps *traps = request->traps;
	int port = request->kind.protocol == PROTOCOL_ICMP ? 0 : to->port;

	return (struct attempt){
		request->kind.protocol,
		(char *)(services_name(&traps->services, &to->host) ?: to->host.text),
		port,
		.ignored = host_files_match(&traps->files, &to->host, port, &traps->plan->ignore) ||
			   host_patterns_ignore(&traps->plan->ignore, to->host.text, port) ||
			   host_patterns_ignore(&traps->plan->blackhole, to->host.text, port),
	};
}

static int64_t refuse(const struct request *request)
{
	struct traps *traps = request->traps;
	struct trap *trap = request->trap;
	const struct attempt like = describe(request);
	bool swallowed =
		host_patterns_ignore(&traps->plan->blackhole, request->to.host.text, like.port);
	bool is_stream = request->kind.protocol == PROTOCOL_TCP;

	/* It is no attempt until something is sent: programs find their own address in this way. */
	if (!is_stream && !request->payload)
		return sinks_connect(&traps->sinks, trap, &request->kind, &request->to, &like);
	watcher_note_call(traps->watcher, like, traps_owner(traps, trap));
	if (is_stream)
		return swallowed && !request->payload ? services_swallow(&traps->services, trap)
						      : -ENETUNREACH;

	int64_t len = swallowed ? payload_copy(trap, request->payload, NULL, 0, false) : -1;

	return len < 0 ? -EPERM : len;
}

static int64_t ask_resolver(const struct request *request)
{
	struct traps *traps = request->traps;

	if (request->kind.protocol == PROTOCOL_TCP)
		return request->payload ? -EOPNOTSUPP
					: lookups_connect(&traps->lookups, request->trap);
	if (request->payload)
		return sinks_ask(&traps->sinks, request->trap, &request->kind, &request->to,
				 request->payload);
	return sinks_connect(&traps->sinks, request->trap, &request->kind, &request->to, NULL);
}

static bool opens_connection(const struct trap *trap)
{
	return trap->name == TRAP_CONNECT ||
	       (trap->arguments[trap->name == TRAP_SENDMSG ? 2 : 3] & MSG_FASTOPEN);
}

static int64_t judge_destination(struct request *request)
{
	struct traps *traps = request->traps;
	const struct destination *to = &request->to;
	const struct forwarded *service = services_find(&traps->services, to);
	bool is_resolver = host_files_is_resolver(&traps->files, &to->host);
	bool is_dns = to->port == DNS_PORT && (is_resolver || is_loopback(&to->host));

	if (!service && !is_dns && !is_resolver && is_loopback(&to->host))
		return CALL_GOES_ON;
	if (trap_socket_kind(request->trap, &request->kind) < 0)
		return -errno;
	if (request->kind.family == AF_UNSPEC)
		return -EINVAL;
	if (request->kind.protocol == PROTOCOL_TCP) {
		if (!opens_connection(request->trap))
			return CALL_GOES_ON;
		if (service)
			return services_connect(&traps->services, service, request->trap, to);
	}
	if (is_dns && request->kind.protocol != PROTOCOL_ICMP)
		return ask_resolver(request);
	/* Docker's resolver has a port of its own choosing there, to which it diverts port 53. */
	if (is_loopback(&to->host))
		return is_resolver ? -ECONNREFUSED : CALL_GOES_ON;
	return is_own_server(request) ? CALL_GOES_ON : refuse(request);
}

static int64_t judge(struct request *request, uint64_t at, uint32_t len)
{
	struct sockaddr_storage address;

	len = MIN(len, sizeof(address));
	if (!at || len < sizeof(address.ss_family))
		return CALL_GOES_ON;
	if (call_read(&request->trap->call, at, &address, len) < 0)
		return trap_failure();

	int family = address.ss_family;

	if (family == AF_UNIX)
		return unix_handle(request->traps, request->trap, &address, len);
	/* To connect(), it means to let go. But IPv4 sends a datagram there all the same. */
	if (family == AF_UNSPEC && request->payload) {
		if (trap_socket_kind(request->trap, &request->kind) < 0)
			return -errno;
		family = request->kind.family == AF_INET ? AF_INET : AF_UNSPEC;
	}
	if (family != AF_INET && family != AF_INET6)
		return CALL_GOES_ON;
	if (!arguments_destination(&request->to, family, &address, len))
		return -EINVAL;
	return judge_destination(request);
}

int64_t connect_handle(struct traps *traps, struct trap *trap)
{
	return judge(&(struct request){ traps, trap }, trap->arguments[1], trap->arguments[2]);
}

static int64_t judge_control(const struct trap *trap, const struct payload *payload)
{
	if (!payload->control_len)
		return CALL_GOES_ON;
	if (payload->control_len > CONTROL_MAX)
		return -ENOBUFS;

	AUTO_FREE uint8_t *control = xcalloc(payload->control_len, 1);

	if (call_read(&trap->call, payload->control, control, payload->control_len) < 0)
		return trap_failure();
	return arguments_steer(control, payload->control_len, trap->word) ? -EPERM : CALL_GOES_ON;
}

int64_t send_handle(struct traps *traps, struct trap *trap)
{
	bool is_batch = trap->name == TRAP_SENDMMSG;
	size_t count = is_batch ? MIN((uint32_t)trap->arguments[2], IOV_MAX) : 1;

	for (size_t i = 0; i < count; i++) {
		struct payload payload;

		if (payload_find(trap, i, &payload) < 0)
			return trap_failure();

		int64_t result = judge(&(struct request){ traps, trap, &payload }, payload.name,
				       payload.name_len);

		if (result == CALL_GOES_ON)
			result = judge_control(trap, &payload);
		if (result == CALL_GOES_ON)
			continue;
		if (!is_batch || result < 0)
			return result;
		/* The kernel cannot be told to send only those before it. */
		return i || payload_set_sent(trap, &payload, result) < 0 ? -EPERM : 1;
	}
	return CALL_GOES_ON;
}
