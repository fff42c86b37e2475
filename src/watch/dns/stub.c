#include "watch/dns/stub.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/netlink.h>
#include <stdalign.h>
#include <string.h>

#include "base/fd.h"
#include "base/wire.h"
#include "config/address.h"
#include "watch/overflow.h"
#include "watch/server.h"
#include "watch/trap/packet-log.h"

/* Questions to answer before the rest of the loop has its turn. */
#define TURN 32

/* More than the socket can hold. */
#define DRAIN_MAX 16384

/* Where datagrams arrive: a group of the packet log, or else a socket on port 53. */
struct inbox {
	struct loop_watch watch;
	struct stub *stub;
	uint32_t drops;
};

struct stub {
	struct loop *loop;
	struct stub_handler handler;
	struct sockaddr_in address;
	struct inbox plain, excused; /* the second only if questions are diverted */
	struct sieve sieve;
	int raw; /* answers diverted datagrams; else -1 */
	struct server *streams;
};

static void report(const struct stub *stub, struct dns_exchange *exchange,
		   const struct sockaddr_in *client, uint8_t protocol)
{
	struct flow flow = {
		.family = AF_INET,
		.protocol = protocol,
		.source_port = ntohs(client->sin_port),
		.destination_port = DNS_PORT,
	};

	memcpy(flow.source, &client->sin_addr, sizeof(client->sin_addr));
	memcpy(flow.destination, &stub->address.sin_addr, sizeof(client->sin_addr));
	stub->handler.asked(stub->handler.data, exchange, &flow);
}

/* These two return whether there was a datagram. */
static bool answer_bound(struct stub *stub, int fd)
{
	struct sockaddr_in client = { 0 };
	struct sockaddr *from = (struct sockaddr *)&client;
	socklen_t from_len = sizeof(client);
	struct dns_exchange exchange;
	uint8_t query[QUERY_HEAD];
	ssize_t len = recvfrom(fd, query, sizeof(query), 0, from, &from_len);

	if (len < 0)
		return false;
	dns_answer(&exchange, query, len);
	if (exchange.attempt)
		report(stub, &exchange, &client, IPPROTO_UDP);
	if (exchange.reply_len)
		sendto(fd, exchange.reply, exchange.reply_len, 0, from, from_len);
	return true;
}

static bool answer_logged(struct stub *stub, int fd)
{
	alignas(struct nlmsghdr) char message[2 * QUERY_HEAD];
	uint8_t reply[PACKET_UDP_HEADERS + DNS_REPLY_MAX];
	struct sockaddr_in client = { .sin_family = AF_INET };
	struct dns_exchange exchange;
	struct packet packet;
	ssize_t got = recv(fd, message, sizeof(message), 0);
	size_t len = got;
	const uint8_t *bytes = got < 0 ? NULL : packet_log_payload(message, &len);

	if (!bytes || !packet_parse(&packet, bytes, len) || !(bytes = packet_content(bytes, &len)))
		return got >= 0;
	dns_answer(&exchange, bytes, len);
	if (exchange.attempt)
		stub->handler.asked(stub->handler.data, &exchange, &packet.flow);
	if (!exchange.reply_len)
		return true;
	packet_answer(&packet.flow, exchange.reply_len, reply);
	memcpy(reply + PACKET_UDP_HEADERS, exchange.reply, exchange.reply_len);
	memcpy(&client.sin_addr, packet.flow.source, sizeof(client.sin_addr));
	sendto(stub->raw, reply, PACKET_UDP_HEADERS + exchange.reply_len, 0,
	       (struct sockaddr *)&client, sizeof(client));
	return true;
}

static void answer_datagrams(struct inbox *inbox, size_t limit)
{
	struct stub *stub = inbox->stub;
	int fd = inbox->watch.fd;
	size_t count = 0;

	while (count < limit && (stub->raw < 0 ? answer_bound : answer_logged)(stub, fd))
		count++;

	uint32_t lost = count ? overflow_count(fd, &inbox->drops) : 0;

	if (lost)
		stub->handler.lost(stub->handler.data, inbox == &stub->excused, lost);
}

static void on_datagram(void *data, uint32_t events)
{
	(void)events;
	answer_datagrams(data, TURN);
}

/* Over TCP, two bytes of length come before each message. */
static size_t serve_stream(void *data, struct client *client, const char *bytes, size_t len)
{
	const uint8_t *frame = (const uint8_t *)bytes;
	struct dns_exchange exchange;
	uint8_t prefix[2];

	if (len < sizeof(prefix) || len < sizeof(prefix) + wire_get16(frame))
		return 0;
	dns_answer(&exchange, frame + sizeof(prefix), wire_get16(frame));
	if (exchange.attempt) {
		struct sockaddr_in peer = { 0 };

		getpeername(client->watch.fd, (struct sockaddr *)&peer,
			    &(socklen_t){ sizeof(peer) });
		report(data, &exchange, &peer, IPPROTO_TCP);
	}
	if (exchange.reply_len) {
		wire_put16(prefix, exchange.reply_len);
		buf_add(&client->out, prefix, sizeof(prefix));
		buf_add(&client->out, exchange.reply, exchange.reply_len);
	}
	return sizeof(prefix) + wire_get16(frame);
}

static const struct service stream_service = { .clients_max = 64, .serve = serve_stream };

static int open_inbox(struct inbox *inbox, int fd)
{
	inbox->watch = (struct loop_watch){ fd, on_datagram, inbox };
	return fd < 0 ? -1 : loop_watch(inbox->stub->loop, &inbox->watch, EPOLLIN);
}

static int open_sockets(struct stub *stub, const struct watch_sockets *fds)
{
	stub->sieve = (struct sieve){
		true, fds->logs[LOG_QUESTIONS_EXCUSED], { fds->logs[LOG_QUESTIONS] }, 1
	};
	stub->raw = fds->raw4;
	if (open_inbox(&stub->plain, fds->logs[LOG_QUESTIONS]) < 0)
		return -1;
	if (stub->raw >= 0 &&
	    (open_inbox(&stub->excused, stub->sieve.excused) < 0 || sieve_open(&stub->sieve) < 0))
		return -1;
	stub->streams = server_open(stub->loop, fds->dns_listener, &stream_service, stub);
	return stub->streams ? 0 : -1;
}

struct stub *stub_open(const struct watch_sockets *fds, struct loop *loop,
		       const struct stub_handler *handler, struct error *error)
{
	struct stub *stub = xcalloc(1, sizeof(*stub));

	stub->loop = loop;
	stub->handler = *handler;
	stub->plain = stub->excused = (struct inbox){ .watch.fd = -1, .stub = stub };
	stub->raw = -1;
	stub->address.sin_family = AF_INET;
	stub->address.sin_port = htons(DNS_PORT);
	inet_pton(AF_INET, JAR_RESOLVER, &stub->address.sin_addr);
	if (open_sockets(stub, fds) == 0)
		return stub;
	error_fill(error, errno, "cannot start the jar's resolver on " JAR_RESOLVER);
	return NULL;
}

void stub_excuse(struct stub *stub, const struct excuses *excuses)
{
	if (stub->raw >= 0)
		sieve_update(&stub->sieve, excuses);
}

void stub_drain(struct stub *stub)
{
	answer_datagrams(&stub->plain, DRAIN_MAX);
	if (stub->raw >= 0)
		answer_datagrams(&stub->excused, DRAIN_MAX);
	server_drain(stub->streams);
}
