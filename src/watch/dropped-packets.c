#include "watch/dropped-packets.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

/* Packets to handle before the socket is read again, and the rest of the loop has its turn. */
#define TURN 32

/* With more datagrams than this waiting, keeping up matters more than naming their senders. */
#define BEHIND 1024

/* Two full queues are more than one socket and one queue can hold. */
#define DRAIN_MAX (2 * PACKET_QUEUE_MAX)

#define SNMP_FILE_MAX (64 << 10)
#define SYNS_REMEMBERED 4096
#define SOCKET_MEMORY (20 * MILLISECOND)

/* After this the kernel sends the SYN again, which starts the whole thing anew. */
#define REFUSAL_PATIENCE SECOND

/* A connect() that has been told to give up, but has not done so yet. */
struct pending_connect {
	struct packet syn;
	ino_t socket;
	uint64_t deadline;
};

static bool is_for_blackhole(const struct dropped_packets *dropped, const struct flow *flow)
{
	struct host host;

	if (!dropped->blackhole->len)
		return false;
	host_from_address(&host, flow->family, flow->destination);
	return host_patterns_ignore(dropped->blackhole, host.text, flow->destination_port);
}

static void send_unreachable(const struct dropped_packets *dropped, const struct packet *packet)
{
	uint8_t reply[PACKET_UNREACHABLE_MAX];
	size_t len = packet_unreachable(packet, reply);
	struct sockaddr_in to4 = { .sin_family = AF_INET,
				   .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct sockaddr_in6 to6 = { .sin6_family = AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT };

	if (packet->flow.family == AF_INET)
		sendto(dropped->raw4, reply, len, 0, (struct sockaddr *)&to4, sizeof(to4));
	else
		sendto(dropped->raw6, reply, len, 0, (struct sockaddr *)&to6, sizeof(to6));
}

/*
 * TCP takes no notice of an error while connect() still holds the socket's lock, and nftables'
 * own `reject` always comes too early for that. Returns whether the refusal is over.
 */
static bool refuse(struct dropped_packets *dropped, const struct pending_connect *refusal)
{
	struct socket_info info;

	send_unreachable(dropped, &refusal->syn);
	return !socket_table_find(dropped->sockets, &refusal->syn.flow, &info) ||
	       !info.connecting || info.inode != refusal->socket || clock_now() > refusal->deadline;
}

static void repeat_refusals(struct dropped_packets *dropped)
{
	size_t kept = 0;

	FOR_EACH(refusal, &dropped->pending)
		if (!refuse(dropped, refusal))
			dropped->pending.items[kept++] = *refusal;
	dropped->pending.len = kept;
}

/* The kernel repeats a SYN that had no answer for a second. That is no further attempt. */
static bool is_repeated(struct dropped_packets *dropped, const struct packet *syn)
{
	if (!dropped->sequences)
		dropped->sequences = xcalloc(SYNS_REMEMBERED, sizeof(*dropped->sequences));

	/* The ports that connect() picks are all even, or all odd. */
	uint32_t *known = &dropped->sequences[syn->flow.source_port / 2 % SYNS_REMEMBERED];
	uint32_t sequence = packet_sequence(syn);
	bool repeated = sequence && *known == sequence;

	*known = sequence;
	return repeated;
}

static void handle_connect(struct dropped_packets *dropped, const struct packet *syn)
{
	struct pending_connect refusal = { .syn = *syn };
	struct socket_info info;

	if (socket_table_find(dropped->sockets, &syn->flow, &info))
		refusal.socket = info.inode;
	if (!is_repeated(dropped, syn))
		watcher_note_packet(dropped->watcher, &syn->flow, refusal.socket);
	refusal.deadline = clock_now() + REFUSAL_PATIENCE;
	if (!is_for_blackhole(dropped, &syn->flow) && !refuse(dropped, &refusal))
		*LIST_ADD(&dropped->pending) = refusal;
}

static ino_t find_sender(struct dropped_packets *dropped, enum log_group group,
			 const struct flow *flow)
{
	struct last_sender *last = &dropped->last_senders[group];
	size_t waiting = dropped->logs[group].len;
	struct flow sender = *flow;
	struct socket_info info;
	uint64_t now = clock_now();

	memset(sender.destination, 0, sizeof(sender.destination));
	sender.destination_port = 0;

	bool same = flow_equal(&sender, &last->flow), due = now > last->deadline;

	if (due || (!same && waiting < BEHIND)) {
		if (socket_table_find(dropped->sockets, flow, &info))
			last->socket = info.inode;
		/* The tail of a burst is from the socket that began it, even if that is gone. */
		else if (!same || !waiting)
			last->socket = 0;
		last->flow = sender;
		last->deadline = now + SOCKET_MEMORY;
		same = true;
	}
	return same ? last->socket : 0;
}

static void handle_datagram(struct dropped_packets *dropped, enum log_group group,
			    const struct packet *packet)
{
	const struct flow *flow = &packet->flow;

	watcher_note_packet(dropped->watcher, flow, find_sender(dropped, group, flow));
	/* Over IPv6 the send does not even fail, and ping(8) would wait for a reply either way. */
	if (flow_is_ping(flow) && !is_for_blackhole(dropped, flow))
		send_unreachable(dropped, packet);
}

/* Returns whether the group has nothing left. */
static bool take_turn(struct dropped_packets *dropped, enum log_group group)
{
	struct packet_log *log = &dropped->logs[group];
	bool emptied = packet_log_fill(log);
	struct packet packet;

	for (int i = 0; i < TURN && packet_log_next(log, &packet); i++) {
		if (packet.flow.protocol == IPPROTO_TCP)
			handle_connect(dropped, &packet);
		else
			handle_datagram(dropped, group, &packet);
	}
	watcher_note_lost(dropped->watcher, group, log->lost);
	log->lost = 0;
	return emptied && !log->len;
}

static int count_groups(const struct dropped_packets *dropped)
{
	return packet_log_is_started(&dropped->logs[LOG_EXEMPT]) ? PACKET_GROUPS : LOG_EXEMPT;
}

static bool has_backlog(const struct dropped_packets *dropped)
{
	for (int group = 0; group < PACKET_GROUPS; group++)
		if (dropped->logs[group].len)
			return true;
	return false;
}

static void schedule(struct dropped_packets *dropped)
{
	if (has_backlog(dropped))
		loop_timer_start(dropped->loop, &dropped->timer, 0);
	else if (dropped->pending.len)
		loop_timer_start(dropped->loop, &dropped->timer, MILLISECOND);
}

static void work(void *data)
{
	struct dropped_packets *dropped = data;
	size_t old_pending = dropped->pending.len;
	bool idle = true;

	for (int group = 0; group < count_groups(dropped); group++)
		idle &= take_turn(dropped, group);
	/* We probably took the core from that connect(), which needs less than a timer's tick. */
	if (idle && dropped->pending.len > old_pending)
		nanosleep(&(struct timespec){ .tv_nsec = 1 }, NULL);
	repeat_refusals(dropped);
	schedule(dropped);
}

static void on_readable(void *data, uint32_t events)
{
	(void)events;
	work(data);
}

int dropped_packets_start(struct dropped_packets *dropped)
{
	dropped->timer = (struct loop_timer){ work, dropped };
	for (int group = 0; group < PACKET_GROUPS; group++) {
		struct packet_log *log = &dropped->logs[group];

		log->watch = (struct loop_watch){ log->watch.fd, on_readable, dropped };
		if (group != LOG_EXEMPT && packet_log_start(log, dropped->loop) < 0)
			return -1;
	}
	return 0;
}

/* One cheap call, as a test framework has the log drained around every test. */
static bool is_quiet(const struct dropped_packets *dropped)
{
	struct pollfd sockets[PACKET_GROUPS];
	int count = count_groups(dropped);

	for (int group = 0; group < count; group++)
		sockets[group] = (struct pollfd){ dropped->logs[group].watch.fd, POLLIN, 0 };
	return !has_backlog(dropped) && poll(sockets, count, 0) == 0;
}

void dropped_packets_drain(struct dropped_packets *dropped)
{
	if (is_quiet(dropped))
		return;
	for (int group = 0; group < count_groups(dropped); group++)
		for (size_t done = 0; done < DRAIN_MAX && !take_turn(dropped, group);)
			done += TURN;
	schedule(dropped);
}

/* The first line names the columns of the second. */
uint64_t dropped_packets_parse_snmp(const char *text)
{
	const char *name = strstr(text, " OutNoRoutes "), *value = strchr(text, '\n');

	if (!name || !value || name > value)
		return 0;
	for (const char *c = text; value && c <= name; c++)
		if (*c == ' ')
			value = strchr(value + 1, ' ');
	return value ? strtoull(value, NULL, 10) : 0;
}

uint64_t dropped_packets_parse_snmp6(const char *text)
{
	static const char name[] = "Ip6OutNoRoutes";
	const char *line = strstr(text, name);

	return line ? strtoull(line + strlen(name), NULL, 10) : 0;
}

uint64_t dropped_packets_count_unrouted(void)
{
	AUTO_FREE char *ipv4 = file_read(AT_FDCWD, "/proc/self/net/snmp", SNMP_FILE_MAX);
	AUTO_FREE char *ipv6 = file_read(AT_FDCWD, "/proc/self/net/snmp6", SNMP_FILE_MAX);

	return dropped_packets_parse_snmp(ipv4 ?: "") + dropped_packets_parse_snmp6(ipv6 ?: "");
}
