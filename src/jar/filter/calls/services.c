#include "jar/filter/calls/services.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>

#include "base/fd.h"
#include "base/libc.h"
#include "base/text.h"
#include "jar/filter/calls/traps.h"

/* How long init waits for one address of a service that has more. */
#define DIAL_MILLISECONDS 250

static void count(const struct services *services, const struct forward *forward, uint16_t jar_port,
		  uint64_t connections)
{
	struct door_use use = { DOOR_FORWARD, .port = forward_target_port(forward, jar_port),
				.jar_port = jar_port, .direct = true, .connections = connections };

	snprintf(use.host, sizeof(use.host), "%s", forward->host.text);
	channel_send_data(services->jar->channel, JAR_FORWARDED, 0, &use, sizeof(use));
}

static int look_up(struct forwarded *service, struct error *error)
{
	const char *name = service->forward->host.text;
	struct addrinfo *found;
	int result =
		getaddrinfo(name, NULL, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found);

	if (result) {
		error_set(error, 0, "cannot forward %s: its name does not resolve here: %s", name,
			  gai_strerror(result));
		return error_remedy(error, FORWARD_UNRESOLVED, name);
	}
	for (const struct addrinfo *at = found; at; at = at->ai_next)
		host_from_address(LIST_ADD(&service->addresses), at->ai_family,
				  tcp_bytes((const union tcp_address *)at->ai_addr));
	freeaddrinfo(found);
	return 0;
}

int services_open(struct services *services, const struct jar *jar, struct error *error)
{
	services->jar = jar;
	if (!LIBC_LOADS_NSS_MODULES)
		libc_forgo_nss_modules();
	FOR_EACH(forward, &jar->plan->doors.direct) {
		struct forwarded *service = LIST_ADD(services);

		service->forward = forward;
		/* The client does not name that one's host, which may come up later. */
		if (forward->kind == FORWARD_HOST && look_up(service, error) < 0)
			return -1;
		FOR_EACH(address, &service->addresses)
			services->lead_out |= !host_is_loopback(address);
		count(services, forward, forward->jar_port, 0);
	}
	return 0;
}

/* A range needs nothing done, and nothing tells its ports from those of the jar's own servers. */
struct forwarded *services_find(const struct services *services, const struct destination *to)
{
	FOR_EACH(service, services) {
		const struct forward *forward = service->forward;
		struct host inside;

		if (to->port < forward->jar_port || to->port > forward->last_port)
			continue;
		if (forward->kind == FORWARD_HOST && host_list_has(&service->addresses, &to->host))
			return service;
		if (forward->kind == FORWARD_PORT && host_find_in_jar(&to->host, &inside) &&
		    (streq(inside.text, "127.0.0.1") || streq(inside.text, "::1")))
			return service;
	}
	return NULL;
}

const char *services_name(const struct services *services, const struct host *address)
{
	FOR_EACH(service, services)
		if (service->forward->stand_in && host_list_has(&service->addresses, address))
			return service->forward->host.text;
	return NULL;
}

/* Its first of @family, or NULL. */
static const struct host *address_of(const struct forwarded *service, int family)
{
	FOR_EACH(address, &service->addresses)
		if (address->family == family)
			return address;
	return NULL;
}

bool services_supply(const struct services *services, struct dns_exchange *question)
{
	struct host reversed;

	if (host_from_reverse(&reversed, question->name))
		return services_name(services, &reversed);
	FOR_EACH(service, services) {
		const struct host *ipv4 = address_of(service, AF_INET);
		const struct host *ipv6 = address_of(service, AF_INET6);

		if (service->forward->stand_in &&
		    streq(service->forward->host.text, question->name)) {
			dns_supply(question, ipv4 ? ipv4->text : "", ipv6 ? ipv6->text : "");
			return true;
		}
	}
	return false;
}

bool services_have_diverted(const struct services *services, const struct trap *trap)
{
	ino_t inode = services->diversions ? trap_socket_inode(trap) : 0;

	for (size_t i = 0; inode && i < DIVERTED_MAX; i++)
		if (services->diverted[i] == inode)
			return true;
	return false;
}

/*
 * Takes @fd, which is on its way, and gives it to the client. A connect() that goes on then waits
 * for the outcome, and does not look at its own address.
 */
static int64_t divert(struct services *services, struct trap *trap, int fd)
{
	AUTO_CLOSE int socket = fd;
	struct stat st;

	if (socket < 0 || fstat(socket, &st) < 0)
		return -errno;
	services->diverted[services->diversions++ % DIVERTED_MAX] = st.st_ino;

	int waits = trap_replace_socket(trap, fd_take(&socket));

	if (waits < 0)
		return -EBADF;
	return waits ? CALL_GOES_ON : -EINPROGRESS;
}

/* Returns a socket on its way to @host; with @must_answer, only if that soon accepts. */
static int dial(const struct host *host, uint16_t port, bool must_answer)
{
	const union tcp_address address = tcp_address(host->family, host->address, port);
	AUTO_CLOSE int fd = tcp_socket(host->family);
	struct pollfd done = { fd, POLLOUT };

	if (fd < 0 || tcp_connect(fd, &address) < 0)
		return -1;
	if (must_answer && (poll(&done, 1, DIAL_MILLISECONDS) <= 0 || done.revents != POLLOUT))
		return -1;
	return fd_take(&fd);
}

/* An address that fails goes to the end, so that it holds up no other connection. */
static int dial_each(struct forwarded *service)
{
	struct host *hosts = service->addresses.items;
	size_t len = service->addresses.len;

	errno = EHOSTUNREACH;
	for (size_t left = len; left; left--) {
		const struct host first = *hosts;
		int fd = dial(&first, service->forward->port, left > 1);

		if (fd >= 0)
			return fd;
		memmove(hosts, hosts + 1, (len - 1) * sizeof(*hosts));
		hosts[len - 1] = first;
	}
	return -1;
}

int64_t services_connect(struct services *services, struct forwarded *service, struct trap *trap,
			 const struct destination *to, bool has_server)
{
	const struct forward *forward = service->forward;
	AUTO_ERROR struct error unresolved = { 0 };

	if (services_have_diverted(services, trap))
		return CALL_GOES_ON;
	count(services, forward, to->port, 1);
	if (!service->addresses.len)
		look_up(service, &unresolved);
	/* Where it can, the client keeps its own socket. */
	if (forward->kind == FORWARD_HOST ||
	    (forward->port == to->port && host_list_has(&service->addresses, &to->host) &&
	     has_server))
		return CALL_GOES_ON;
	return trap->name == TRAP_CONNECT ? divert(services, trap, dial_each(service))
					  : -EOPNOTSUPP;
}

/* A server whose queue is full drops each SYN without a word. Both sockets last as long as init. */
static int open_abyss(union tcp_address *address)
{
	uint16_t port = 0;
	AUTO_CLOSE int server = tcp_listen(AF_INET, &port);
	AUTO_CLOSE int client = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	const union tcp_address made = tcp_loopback(AF_INET, port);

	if (server < 0 || client < 0 || listen(server, 0) < 0 ||
	    connect(client, &made.any, sizeof(made)) < 0)
		return -1;
	*address = made;
	fd_take(&server);
	fd_take(&client);
	return 0;
}

int64_t services_swallow(struct services *services, struct trap *trap)
{
	AUTO_CLOSE int fd = tcp_socket(AF_INET);

	if (fd < 0 || socket_tie(fd) < 0 ||
	    (!services->abyss.any.sa_family && open_abyss(&services->abyss) < 0) ||
	    tcp_connect(fd, &services->abyss) < 0)
		return -errno;
	return divert(services, trap, fd_take(&fd));
}
