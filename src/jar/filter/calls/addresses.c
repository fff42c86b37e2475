/* The calls that give a socket an address to reach. */
#include <errno.h>
#include <limits.h>
#include <sys/param.h>
#include <sys/un.h>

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

static bool is_loopback(const struct host *host)
{
	return host_is_loopback(host) || streq(host->text, "0.0.0.0") || streq(host->text, "::");
}

/* The socket on this machine that the call would reach, or 0. */
static ino_t find_server(const struct request *request, enum protocol protocol)
{
	const struct destination *to = &request->to;
	struct flow server = {
		.family = to->host.family,
		.protocol = protocol == PROTOCOL_TCP ? IPPROTO_TCP : IPPROTO_UDP,
		.source_port = to->port,
	};
	struct socket_info info;

	memcpy(server.source, to->host.address, sizeof(server.source));
	return socket_table_find(&request->traps->sockets, &server, &info) ? info.inode : 0;
}

static struct attempt describe(const struct request *request)
{
	const struct destination *to = &request->to;
	struct traps *traps = request->traps;
	struct attempt like = {
		request->kind.protocol,
		(char *)to->host.text,
		request->kind.protocol == PROTOCOL_ICMP ? 0 : to->port,
		.aliases = host_files_names(&traps->files, &to->host),
	};

	/* A setting may name the address, which the watcher is not told if it has a name. */
	like.ignored = attempt_is_ignored(&like, traps->plan);
	like.host = (char *)services_name(&traps->services, &to->host) ?: like.host;
	return like;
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
	if (swallowed && services_have_diverted(&traps->services, trap))
		return -EALREADY;
	watcher_note_call(traps->watcher, like, traps_owner(traps, trap));
	if (is_stream)
		return swallowed && !request->payload ? services_swallow(&traps->services, trap)
						      : -ENETUNREACH;

	int64_t len = swallowed ? payload_copy(trap, request->payload, NULL, 0, false) : -1;

	return len < 0 ? -EPERM : len;
}

/* A test may run its server on an address of this machine's, and wait for it at the host's name. */
static int64_t judge_own_address(const struct request *request)
{
	struct traps *traps = request->traps;
	const struct strv *names = host_files_names(&traps->files, &request->to.host);
	ino_t server = find_server(request, request->kind.protocol);

	if (server)
		return traps_hold(traps, server) ? CALL_GOES_ON : refuse(request);
	if (!names || !strv_has(names, traps->plan->caller.kept_name))
		return refuse(request);
	/* The kernel's own refusal would not find a socket that is tied to `lo`. */
	return request->kind.protocol == PROTOCOL_TCP ? -ECONNREFUSED : CALL_GOES_ON;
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

/* That of another jar on this loopback leads to hosts that this one has no door to. */
static bool is_foreign_proxy(const struct request *request)
{
	const struct destination *to = &request->to;
	struct traps *traps = request->traps;

	if (to->port != PROXY_PORT || to->host.family != AF_INET || !to->host.address[1] ||
	    streq(to->host.text, traps->plan->doors.proxy_address))
		return false;

	ino_t server = find_server(request, PROTOCOL_TCP);

	return !server || !traps_hold(traps, server);
}

static int64_t judge_destination(struct request *request)
{
	struct traps *traps = request->traps;
	const struct destination *to = &request->to;
	struct forwarded *service = services_find(&traps->services, to);
	bool is_open = is_loopback(&to->host) && !streq(to->host.text, DOCKERS_RESOLVER) &&
		       !is_foreign_proxy(request);
	bool is_dns = to->port == DNS_PORT &&
		      (is_loopback(&to->host) || host_files_is_resolver(&traps->files, &to->host));

	if (is_open && !service && !is_dns)
		return CALL_GOES_ON;
	if (trap_socket_kind(request->trap, &request->kind) < 0)
		return -errno;
	if (request->kind.family == AF_UNSPEC)
		return -EINVAL;
	if (request->kind.protocol == PROTOCOL_TCP) {
		if (!opens_connection(request->trap))
			return CALL_GOES_ON;
		if (service)
			return services_connect(&traps->services, service, request->trap, to,
						is_open && find_server(request, PROTOCOL_TCP));
		/* That is how programs test whether they are online. No answer here needs TCP. */
		is_dns = is_dns && is_loopback(&to->host);
	}
	if (is_dns && request->kind.protocol != PROTOCOL_ICMP)
		return ask_resolver(request);
	if (is_loopback(&to->host))
		return is_open ? CALL_GOES_ON : -ECONNREFUSED;
	return host_files_is_own(&traps->files, &to->host) ? judge_own_address(request)
							   : refuse(request);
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
