#include "jar/init/knocks.h"

#include <arpa/inet.h>
#include <linux/netlink.h>
#include <stdalign.h>
#include <string.h>

#include "base/fd.h"
#include "base/tcp.h"
#include "config/address.h"
#include "proxy/messages.h"

/* Packets to handle before the rest of the loop has its turn. */
#define TURN 32

_Static_assert(sizeof(((struct door_knock *)0)->syn) == PACKET_HEAD,
	       "a knock holds what is logged");

enum answer {
	REFUSE,
	TO_PROXY,
	TO_SERVER, /* the jar's own */
};

/* What is lost here comes again: the client repeats its SYN. */
static void answer(const struct knocks *knocks, const struct door_knock *knock,
		   const struct packet *syn, enum answer how)
{
	const struct flow *flow = &syn->flow;
	const struct senders *senders =
		flow->family == AF_INET ? &knocks->entrances->ipv4 : &knocks->entrances->ipv6;
	const union tcp_address to =
		tcp_address(flow->family, how == REFUSE ? flow->source : flow->destination, 0);
	uint8_t packet[PACKET_HEAD];
	size_t len = how == REFUSE ? packet_reset(syn, packet)
				   : packet_repeat_syn(knock->syn, knock->len, packet);

	if (len)
		sendto(how == TO_SERVER ? senders->to_server : senders->to_proxy, packet, len, 0,
		       &to.any, sizeof(to));
}

static bool has_server(struct knocks *knocks, int family, uint16_t port)
{
	struct flow listener = { .family = family, .protocol = IPPROTO_TCP, .source_port = port };
	struct socket_info info;

	inet_pton(family, family == AF_INET ? "127.0.0.1" : "::1", listener.source);
	return socket_table_find(&knocks->sockets, &listener, &info);
}

/*
 * The firewall finds the jar's server only at the very address, and only if no earlier connection
 * of the proxy's hides it in TIME_WAIT. A client that tries both of localhost's addresses must find
 * it at the other, and a published port would lead out and in again for ever.
 */
static bool is_own_port(struct knocks *knocks, uint16_t port)
{
	return doors_publish(knocks->doors, port) || has_server(knocks, AF_INET, port) ||
	       has_server(knocks, AF_INET6, port);
}

static bool is_for_range(const struct knocks *knocks, const struct flow *flow)
{
	struct host address;

	host_from_address(&address, flow->family, flow->destination);

	const struct forward *forward =
		forwards_find(&knocks->doors->forwards, &address, flow->destination_port);

	return forward && forward->kind == FORWARD_RANGE;
}

/*
 * The jar's kernel does not know that the port is taken outside. It would give it to a client of
 * that very port, which then connects to itself. It passes over a port that is bound, wherever.
 */
static void reserve(struct knocks *knocks, uint16_t port)
{
	const union tcp_address address =
		tcp_address(AF_INET, &(in_addr_t){ inet_addr(JAR_RESOLVER) }, port);

	for (size_t i = 0; i < RESERVED_PORTS; i++)
		if (knocks->reserved[i].port == port)
			return;

	AUTO_CLOSE int fd = tcp_socket(AF_INET);
	size_t oldest = knocks->reservations % RESERVED_PORTS;

	if (fd < 0 || tcp_bind(fd, &address) < 0)
		return;
	if (knocks->reserved[oldest].port)
		fd_close(&knocks->reserved[oldest].fd);
	knocks->reserved[oldest].port = port;
	knocks->reserved[oldest].fd = fd_take(&fd);
	knocks->reservations++;
}

static void pass_on(struct knocks *knocks, const uint8_t *bytes, size_t len)
{
	struct door_knock knock = { .len = len };
	struct packet syn;

	if (len > sizeof(knock.syn) || !packet_parse(&syn, bytes, len))
		return;
	memcpy(knock.syn, bytes, len);
	knock.to = tcp_address(syn.flow.family, syn.flow.destination, syn.flow.destination_port);
	knock.from = tcp_address(syn.flow.family, syn.flow.source, syn.flow.source_port);
	if (is_for_range(knocks, &syn.flow) && is_own_port(knocks, syn.flow.destination_port))
		answer(knocks, &knock, &syn, TO_SERVER);
	else
		outbox_send(&knocks->questions, &knock);
}

static void on_logged(void *data, uint32_t events)
{
	alignas(struct nlmsghdr) char message[4 * PACKET_HEAD];
	struct knocks *knocks = data;

	(void)events;
	for (int i = 0; i < TURN; i++) {
		ssize_t got = recv(knocks->log.watch.fd, message, sizeof(message), 0);
		size_t len = got;

		if (got < 0)
			return;

		const uint8_t *bytes = packet_log_payload(message, &len);

		if (bytes)
			pass_on(knocks, bytes, len);
	}
}

static void on_answer(void *data, uint32_t events)
{
	struct knocks *knocks = data;
	struct door_knock knock;
	struct packet syn;

	if (events & EPOLLHUP)
		loop_watch(knocks->loop, &knocks->proxy, 0);
	outbox_flush(&knocks->questions);
	for (int i = 0; i < TURN; i++) {
		if (recv(knocks->proxy.fd, &knock, sizeof(knock), 0) != sizeof(knock))
			return;
		if (knock.len > sizeof(knock.syn) || !packet_parse(&syn, knock.syn, knock.len))
			continue;
		if (knock.admitted && is_for_range(knocks, &syn.flow))
			reserve(knocks, syn.flow.destination_port);
		answer(knocks, &knock, &syn, knock.admitted ? TO_PROXY : REFUSE);
	}
}

int knocks_start(struct knocks *knocks)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0)
		return -1;

	AUTO_CLOSE int theirs = ends[1];

	knocks->proxy = (struct loop_watch){ ends[0], on_answer, knocks };
	knocks->questions =
		(struct outbox){ knocks->loop, &knocks->proxy, sizeof(struct door_knock) };
	knocks->log.watch = (struct loop_watch){ knocks->entrances->log, on_logged, knocks };
	if (loop_watch(knocks->loop, &knocks->proxy, EPOLLIN) < 0 ||
	    packet_log_start(&knocks->log, knocks->loop) < 0)
		return -1;
	return fd_take(&theirs);
}

void knocks_stop(struct knocks *knocks)
{
	if (!knocks->proxy.ready)
		return;
	loop_watch(knocks->loop, &knocks->log.watch, 0);
	loop_drop(knocks->loop, &knocks->proxy);
	outbox_clear(&knocks->questions);
	if (knocks->sockets.probed)
		fd_close(&knocks->sockets.diag);
	for (size_t i = 0; i < RESERVED_PORTS; i++)
		if (knocks->reserved[i].port)
			fd_close(&knocks->reserved[i].fd);
}
