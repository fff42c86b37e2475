#include "watch/dns/stub.h"

#include <arpa/inet.h>
#include <linux/netlink.h>
#include <stdalign.h>
#include <string.h>

#include "config/address.h"
#include "watch/dns/dns.h"
#include "watch/server.h"

/* Questions to answer before the rest of the loop has its turn. */
#define TURN 32

/* More than the socket can hold. */
#define DRAIN_MAX 16384

static void report(const struct dns_stub *stub, struct dns_exchange *exchange,
		   const struct sockaddr_in *client, uint8_t protocol)
{
	struct flow flow = {
		.family = AF_INET,
		.protocol = protocol,
		.source_port = ntohs(client->sin_port),
		.destination_port = DNS_PORT,
	};

	memcpy(flow.source, &client->sin_addr, sizeof(client->sin_addr));
	inet_pton(AF_INET, JAR_RESOLVER, flow.destination);
	watcher_note_question(stub->watcher, exchange, &flow);
}

/* These two return whether there was a datagram. */
static bool answer_bound(struct dns_stub *stub, int fd)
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

static bool answer_logged(struct dns_stub *stub, int fd)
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
		watcher_note_question(stub->watcher, &exchange, &packet.flow);
	if (!exchange.reply_len)
		return true;
	packet_answer(&packet.flow, exchange.reply_len, reply);
	memcpy(reply + PACKET_UDP_HEADERS, exchange.reply, exchange.reply_len);
	memcpy(&client.sin_addr, packet.flow.source, sizeof(client.sin_addr));
	sendto(stub->raw, reply, PACKET_UDP_HEADERS + exchange.reply_len, 0,
	       (struct sockaddr *)&client, sizeof(client));
	return true;
}

static void answer_datagrams(struct dns_stub *stub, size_t limit)
{
	for (int group = LOG_QUESTIONS; group <= LOG_QUESTIONS_EXEMPT; group++) {
		struct packet_log *log = &stub->logs[group];
		size_t count = 0;

		while (packet_log_is_started(log) && count < limit &&
		       (stub->raw < 0 ? answer_bound : answer_logged)(stub, log->watch.fd))
			count++;
		if (count)
			watcher_note_lost(stub->watcher, group, packet_log_count_lost(log));
	}
}

static void on_datagram(void *data, uint32_t events)
{
	(void)events;
	answer_datagrams(data, TURN);
}

static size_t serve_stream(void *data, struct client *client, const char *bytes, size_t len)
{
	struct dns_exchange exchange;
	size_t used = dns_answer_frame(&exchange, bytes, len);

	if (exchange.attempt) {
		struct sockaddr_in peer = { 0 };

		getpeername(client->watch.fd, (struct sockaddr *)&peer,
			    &(socklen_t){ sizeof(peer) });
		report(data, &exchange, &peer, IPPROTO_TCP);
	}
	dns_add_frame(&client->out, &exchange);
	return used;
}

static const struct service stream_service = { .clients_max = 64, .serve = serve_stream };

int dns_stub_start(struct dns_stub *stub, struct loop *loop, int listener)
{
	for (int group = LOG_QUESTIONS; group <= LOG_QUESTIONS_EXEMPT; group++) {
		stub->logs[group].watch.ready = on_datagram;
		stub->logs[group].watch.data = stub;
	}
	if (packet_log_start(&stub->logs[LOG_QUESTIONS], loop) < 0)
		return -1;
	stub->streams = server_open(loop, listener, &stream_service, stub);
	return stub->streams ? 0 : -1;
}

void dns_stub_drain(struct dns_stub *stub)
{
	answer_datagrams(stub, DRAIN_MAX);
	server_drain(stub->streams);
}
