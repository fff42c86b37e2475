#include "watch/trap/trap.h"

#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/fd.h"

#define PACKET_GROUPS (LOG_EXCUSED + 1)

/* Packets to handle before the socket is read again, and the rest of the loop has its turn. */
#define TURN 32

/* With more datagrams than this waiting, keeping up matters more than naming their senders. */
#define BEHIND 1024

/* Two full queues are more than one socket and one queue can hold. */
#define DRAIN_MAX (2 * PACKET_QUEUE_MAX)

#define SYNS_REMEMBERED 4096
#define SOCKET_MEMORY (20 * MILLISECOND)

/* After this the kernel sends the SYN again, which starts the whole thing anew. */
#define REFUSAL_PATIENCE SECOND

/* A connect() that has been told to give up, but has not done so yet. */
struct refusal {
	struct packet syn;
	ino_t socket;
	uint64_t deadline;
};

struct trap {
	struct packet_log logs[PACKET_GROUPS];
	struct loop_watch watches[PACKET_GROUPS];
	struct loop_timer timer;
	int raw4, raw6;
	struct sieve sieve;
	const struct host_patterns *blackhole;

	struct loop *loop;
	struct sockets *sockets;
	struct trap_handler handler;

	struct {
		struct refusal *items;
		size_t len;
	} refusals;
	uint32_t *sequences; /* of recent SYNs, by source port; NULL until the first */
	struct {
		struct flow flow;
		ino_t socket;
		uint64_t deadline;
	} last_datagrams[PACKET_GROUPS];
};

void trap_excuse(struct trap *trap, const struct excuses *excuses)
{
	sieve_update(&trap->sieve, excuses);
}

static bool is_swallowed(const struct trap *trap, const struct flow *flow)
{
	struct host host;

	if (!trap->blackhole->len)
		return false;
	host_from_address(&host, flow->family, flow->destination);
	return host_patterns_ignore(trap->blackhole, host.text, flow->destination_port);
}

static void send_unreachable(const struct trap *trap, const struct packet *packet)
{
	uint8_t reply[PACKET_UNREACHABLE_MAX];
	size_t len = packet_unreachable(packet, reply);
	struct sockaddr_in to4 = { .sin_family = AF_INET,
				   .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct sockaddr_in6 to6 = { .sin6_family = AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT };

	if (packet->flow.family == AF_INET)
		sendto(trap->raw4, reply, len, 0, (struct sockaddr *)&to4, sizeof(to4));
	else
		sendto(trap->raw6, reply, len, 0, (struct sockaddr *)&to6, sizeof(to6));
}

/*
 * TCP takes no notice of an error while connect() still holds the socket's lock, and nftables'
 * own `reject` always comes too early for that. Returns whether the refusal is over.
 */
static bool refuse(struct trap *trap, const struct refusal *refusal)
{
	struct socket_info info;

	send_unreachable(trap, &refusal->syn);
	return !sockets_find(trap->sockets, &refusal->syn.flow, &info) || !info.connecting ||
	       info.inode != refusal->socket || clock_now() > refusal->deadline;
}

static void repeat_refusals(struct trap *trap)
{
	size_t kept = 0;

	FOR_EACH(refusal, &trap->refusals)
		if (!refuse(trap, refusal))
			trap->refusals.items[kept++] = *refusal;
	trap->refusals.len = kept;
}

/* The kernel repeats a SYN that had no answer for a second. That is no further attempt. */
static bool is_repeated(struct trap *trap, const struct packet *syn)
{
	if (!trap->sequences)
		trap->sequences = xcalloc(SYNS_REMEMBERED, sizeof(*trap->sequences));

	/* The ports that connect() picks are all even, or all odd. */
	uint32_t *known = &trap->sequences[syn->flow.source_port / 2 % SYNS_REMEMBERED];
	uint32_t sequence = packet_sequence(syn);
	bool repeated = sequence && *known == sequence;

	*known = sequence;
	return repeated;
}

static void handle_connect(struct trap *trap, const struct packet *syn)
{
	struct refusal refusal = { .syn = *syn };
	struct socket_info info;

	if (sockets_find(trap->sockets, &syn->flow, &info))
		refusal.socket = info.inode;
	if (!is_repeated(trap, syn))
		trap->handler.caught(trap->handler.data, &syn->flow, refusal.socket);
	refusal.deadline = clock_now() + REFUSAL_PATIENCE;
	if (!is_swallowed(trap, &syn->flow) && !refuse(trap, &refusal))
		*LIST_ADD(&trap->refusals) = refusal;
}

static ino_t find_sender(struct trap *trap, enum log_group group, const struct flow *flow)
{
	__auto_type last = &trap->last_datagrams[group];
	size_t waiting = trap->logs[group].len;
	struct flow sender = *flow;
	struct socket_info info;
	uint64_t now = clock_now();

	memset(sender.destination, 0, sizeof(sender.destination));
	sender.destination_port = 0;

	bool same = flow_equal(&sender, &last->flow), due = now > last->deadline;

	if (due || (!same && waiting < BEHIND)) {
		if (sockets_find(trap->sockets, flow, &info))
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

static void handle_datagram(struct trap *trap, enum log_group group, const struct packet *packet)
{
	const struct flow *flow = &packet->flow;

	trap->handler.caught(trap->handler.data, flow, find_sender(trap, group, flow));
	/* Over IPv6 the send does not even fail, and ping(8) would wait for a reply either way. */
	if (flow_is_ping(flow) && !is_swallowed(trap, flow))
		send_unreachable(trap, packet);
}

/* Returns whether the group has nothing left. */
static bool take_turn(struct trap *trap, enum log_group group)
{
	struct packet_log *log = &trap->logs[group];
	bool emptied = packet_log_fill(log);
	struct packet packet;

	for (int i = 0; i < TURN && packet_log_next(log, &packet); i++) {
		if (packet.flow.protocol == IPPROTO_TCP)
			handle_connect(trap, &packet);
		else
			handle_datagram(trap, group, &packet);
	}
	if (log->lost)
		trap->handler.lost(trap->handler.data, group == LOG_EXCUSED, log->lost);
	log->lost = 0;
	return emptied && !log->len;
}

static bool has_backlog(const struct trap *trap)
{
	for (int group = 0; group < PACKET_GROUPS; group++)
		if (trap->logs[group].len)
			return true;
	return false;
}

static void schedule(struct trap *trap)
{
	if (has_backlog(trap))
		loop_timer_start(trap->loop, &trap->timer, 0);
	else if (trap->refusals.len)
		loop_timer_start(trap->loop, &trap->timer, MILLISECOND);
}

static void work(void *data)
{
	struct trap *trap = data;
	size_t old_refusals = trap->refusals.len;
	bool idle = true;

	for (int group = 0; group < PACKET_GROUPS; group++)
		idle &= take_turn(trap, group);
	/* We probably took the core from that connect(), which needs less than a timer's tick. */
	if (idle && trap->refusals.len > old_refusals)
		nanosleep(&(struct timespec){ .tv_nsec = 1 }, NULL);
	repeat_refusals(trap);
	schedule(trap);
}

static void on_readable(void *data, uint32_t events)
{
	(void)events;
	work(data);
}

struct trap *trap_open(const struct watch_sockets *fds, const struct host_patterns *blackhole,
		       struct loop *loop, struct sockets *sockets,
		       const struct trap_handler *handler)
{
	struct trap *trap = xcalloc(1, sizeof(*trap));

	trap->raw4 = fds->raw4;
	trap->raw6 = fds->raw6;
	trap->blackhole = blackhole;
	trap->sieve = (struct sieve){ false,
				      fds->logs[LOG_EXCUSED],
				      { fds->logs[LOG_CONNECTS], fds->logs[LOG_DATAGRAMS] },
				      2 };
	trap->loop = loop;
	trap->sockets = sockets;
	trap->handler = *handler;
	trap->timer = (struct loop_timer){ .expired = work, .data = trap };
	for (int group = 0; group < PACKET_GROUPS; group++) {
		trap->logs[group].fd = fds->logs[group];
		trap->watches[group] =
			(struct loop_watch){ trap->logs[group].fd, on_readable, trap };
		if (loop_watch(loop, &trap->watches[group], EPOLLIN) < 0)
			return NULL;
	}
	return sieve_open(&trap->sieve) < 0 ? NULL : trap;
}

/* One cheap call, as a test framework has the trap drained around every test. */
static bool is_quiet(const struct trap *trap)
{
	struct pollfd sockets[PACKET_GROUPS];

	for (int group = 0; group < PACKET_GROUPS; group++)
		sockets[group] = (struct pollfd){ .fd = trap->logs[group].fd, .events = POLLIN };
	return !has_backlog(trap) && poll(sockets, PACKET_GROUPS, 0) == 0;
}

void trap_drain(struct trap *trap)
{
	if (is_quiet(trap))
		return;
	for (int group = 0; group < PACKET_GROUPS; group++)
		for (size_t done = 0; done < DRAIN_MAX && !take_turn(trap, group);)
			done += TURN;
	schedule(trap);
}
