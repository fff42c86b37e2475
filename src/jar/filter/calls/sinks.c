#include "jar/filter/calls/sinks.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/sock_diag.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/fd.h"
#include "base/process.h"
#include "base/tcp.h"
#include "config/address.h"
#include "jar/filter/calls/traps.h"

#define SWEEP_FROM 32
#define QUESTION_MAX 1024
/* Datagrams to take from one sink before the others have their turn. A socket holds some 280. */
#define TURN 512
#define DRAIN_ROUNDS 256

struct sink {
	struct sinks *sinks;
	struct loop_watch watch;
	union tcp_address client; /* where the command's socket is bound */
	struct owner owner;
	struct attempt like; /* without a host, it is a resolver */
	uint32_t dropped;

	/* Of a resolver. */
	union tcp_address address; /* that the client has named */
	int twin;		   /* the client's socket, or -1 */
	ino_t inode;
	int number; /* the client's descriptor */
	LIST_ENTRY(sink) peers;
};

static void answer(struct sink *sink, const uint8_t *query, size_t len)
{
	struct dns_exchange exchange;

	dns_answer(&exchange, query, len);
	lookups_note(&sink->sinks->traps->lookups, &exchange, &sink->owner);
	if (exchange.reply_len)
		send(sink->watch.fd, exchange.reply, exchange.reply_len, 0);
}

/* Those that found the socket full. */
static uint32_t count_dropped(struct sink *sink)
{
	uint32_t memory[SK_MEMINFO_VARS] = { [SK_MEMINFO_DROPS] = sink->dropped };
	uint32_t before = sink->dropped;

	getsockopt(sink->watch.fd, SOL_SOCKET, SO_MEMINFO, memory, &(socklen_t){ sizeof(memory) });
	sink->dropped = memory[SK_MEMINFO_DROPS];
	return sink->dropped - before;
}

static void on_datagrams(void *data, uint32_t events)
{
	struct sink *sink = data;
	struct watcher *watcher = sink->sinks->traps->watcher;
	uint8_t bytes[QUESTION_MAX];
	uint64_t count = 0;

	(void)events;
	for (int i = 0; i < TURN; i++) {
		ssize_t len = recv(sink->watch.fd, bytes, sizeof(bytes), 0);

		/* ECONNREFUSED says that an earlier answer found the client gone. */
		if (len < 0 && errno != ECONNREFUSED)
			break;
		if (len >= 0 && !sink->like.host)
			answer(sink, bytes, len);
		count += len >= 0;
	}
	if (!sink->like.host)
		watcher_note_lost(watcher, LOG_QUESTIONS, count_dropped(sink));
	else
		for (count += count_dropped(sink); count; count--)
			watcher_note_call(watcher, sink->like, &sink->owner);
}

static void sink_free(struct sink **address)
{
	struct sink *sink = *address;

	if (!sink)
		return;
	loop_drop(&sink->sinks->loop, &sink->watch);
	fd_close(&sink->twin);
	owner_clear(&sink->owner);
	free(sink->like.host);
	free(sink);
}

static int udp_socket(const union tcp_address *local)
{
	int family = local->any.sa_family;
	AUTO_CLOSE int fd = socket(family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 || socket_tie(fd) < 0 ||
	    (family == AF_INET6 &&
	     setsockopt(fd, SOL_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int)) < 0) ||
	    bind(fd, &local->any, sizeof(*local)) < 0)
		return -1;
	return fd_take(&fd);
}

/* Nothing tells init when the command closes its socket, but its port is then free. */
static bool is_deserted(struct sink *sink)
{
	AUTO_FREE char *path = process_descriptor_path(owner_pid(&sink->owner), sink->number);
	struct stat st;

	if (sink->twin >= 0 && (stat(path, &st) < 0 || st.st_ino != sink->inode)) {
		fd_close(&sink->twin);
		sink->sinks->resolvers--;
	}

	AUTO_CLOSE int fd = udp_socket(&sink->client);

	return fd >= 0;
}

static void sweep(struct sinks *sinks)
{
	struct rlimit files;

	for (struct sink *next, *sink = LIST_FIRST(&sinks->all); sink; sink = next) {
		next = LIST_NEXT(sink, peers);
		if (!is_deserted(sink))
			continue;
		on_datagrams(sink, EPOLLIN);
		LIST_REMOVE(sink, peers);
		sinks->len--;
		sink_free(&sink);
	}
	sinks->sweep_at = MAX(SWEEP_FROM, 2 * sinks->len);
	/* Not before now, as the command inherits the limit. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
}

/* @host for a socket of @family, which may take IPv4 in its mapped form. */
static union tcp_address address_for(int family, const struct host *host, uint16_t port)
{
	uint8_t mapped[sizeof(struct in6_addr)] = { [10] = 0xff, 0xff };

	memcpy(mapped + 12, host->address, sizeof(struct in_addr));
	return tcp_address(family, family == host->family ? host->address : mapped, port);
}

static int connect_to(int fd, int other, union tcp_address *address)
{
	return getsockname(other, &address->any, &(socklen_t){ sizeof(*address) })
		       ?: connect(fd, &address->any, sizeof(*address));
}

/* Returns the command's end, which is bound to @source. */
static int open_ends(struct sink *sink, int family, const char *source)
{
	struct host host;

	host_parse(&host, source, strlen(source));

	union tcp_address address = address_for(family, &host, 0);
	AUTO_CLOSE int client = udp_socket(&address);

	sink->watch.fd = client < 0 ? -1 : udp_socket(&address);
	if (sink->watch.fd < 0 || connect_to(client, sink->watch.fd, &address) < 0 ||
	    connect_to(sink->watch.fd, client, &sink->client) < 0)
		return -1;
	return fd_take(&client);
}

static int lead_to(struct sink *sink, struct trap *trap, int family, const struct destination *to)
{
	/* A container may have sockets of IPv6, and no address for them. */
	AUTO_CLOSE int client = to->host.family == AF_INET6 ? open_ends(sink, AF_INET6, "::1") : -1;
	struct stat st;

	if (client < 0 && sink->watch.fd < 0)
		client = open_ends(sink, family, JAR_OUTWARD_SOURCE4);
	if (client < 0 || fstat(client, &st) < 0 ||
	    loop_watch(&sink->sinks->loop, &sink->watch, EPOLLIN) < 0)
		return -1;
	sink->inode = st.st_ino;
	sink->address = address_for(family, &to->host, to->port);
	if (!sink->like.host && (sink->twin = fcntl(client, F_DUPFD_CLOEXEC, 0)) < 0)
		return -1;
	return trap_replace_socket(trap, fd_take(&client));
}

int64_t sinks_connect(struct sinks *sinks, struct trap *trap, const struct socket_kind *kind,
		      const struct destination *to, const struct attempt *like)
{
	AUTO(sink_free) struct sink *sink = xcalloc(1, sizeof(*sink));

	*sink = (struct sink){
		sinks, { -1, on_datagrams, sink }, .twin = -1, .number = (int)trap->arguments[0]
	};
	if (kind->family == AF_INET && to->host.family == AF_INET6)
		return -EAFNOSUPPORT;
	if (sinks->len >= sinks->sweep_at)
		sweep(sinks);
	if (like) {
		sink->like = *like;
		sink->like.host = xstrdup(like->host);
	}
	if (lead_to(sink, trap, kind->family, to) < 0)
		return -errno;
	owner_copy(&sink->owner, traps_owner(sinks->traps, trap));
	sinks->resolvers += !like;
	sinks->len++;
	LIST_INSERT_HEAD(&sinks->all, sink, peers);
	sink = NULL;
	return 0;
}

/* The resolver that the call's socket leads to, or NULL. */
static struct sink *find_resolver(const struct sinks *sinks, const struct trap *trap)
{
	ino_t inode = sinks->resolvers ? trap_socket_inode(trap) : 0;
	struct sink *sink = inode ? LIST_FIRST(&sinks->all) : NULL;

	while (sink && (sink->inode != inode || sink->twin < 0))
		sink = LIST_NEXT(sink, peers);
	return sink;
}

int64_t sinks_ask(struct sinks *sinks, struct trap *trap, const struct socket_kind *kind,
		  const struct destination *to, const struct payload *payload)
{
	struct sink *sink = find_resolver(sinks, trap);
	uint8_t query[QUESTION_MAX];
	int64_t len = payload_copy(trap, payload, query, sizeof(query), false);

	if (len < 0)
		return trap_failure();
	if (!sink) {
		int64_t result = sinks_connect(sinks, trap, kind, to, NULL);

		if (result < 0)
			return result;
		sink = LIST_FIRST(&sinks->all);
	}
	sink->address = address_for(kind->family, &to->host, to->port);
	answer(sink, query, MIN((size_t)len, sizeof(query)));
	return len;
}

int64_t sinks_receive(struct sinks *sinks, struct trap *trap)
{
	struct sink *sink = find_resolver(sinks, trap);
	int flags = (int)trap->arguments[trap->name == TRAP_RECVMSG ? 2 : 3];
	uint8_t reply[DNS_REPLY_MAX];
	struct payload payload;

	if (!sink || (flags & MSG_ERRQUEUE))
		return CALL_GOES_ON;
	on_datagrams(sink, EPOLLIN);

	ssize_t len = recv(sink->twin, reply, sizeof(reply), MSG_DONTWAIT | (flags & MSG_PEEK));

	if (len < 0)
		return CALL_GOES_ON;

	int64_t room =
		payload_find(trap, 0, &payload) ?: payload_copy(trap, &payload, reply, len, true);
	bool is_ipv4 = sink->address.any.sa_family == AF_INET;

	if (room < 0 ||
	    payload_set_source(trap, &payload, &sink->address,
			       is_ipv4 ? sizeof(sink->address.v4) : sizeof(sink->address.v6)) < 0)
		return trap_failure();
	return MIN(len, room);
}

static void on_ready(void *sinks, uint32_t events)
{
	(void)events;
	loop_step(&((struct sinks *)sinks)->loop, false);
}

/* A process that goes on sending must not keep it for ever. */
void sinks_drain(struct sinks *sinks)
{
	struct pollfd ready = { sinks->loop.epoll, POLLIN };

	for (size_t i = 0; i < DRAIN_ROUNDS + sinks->len && poll(&ready, 1, 0) > 0; i += LOOP_BATCH)
		loop_step(&sinks->loop, false);
}

int sinks_open(struct sinks *sinks)
{
	if (loop_open(&sinks->loop) < 0)
		return -1;
	sinks->sweep_at = SWEEP_FROM;
	sinks->watch = (struct loop_watch){ sinks->loop.epoll, on_ready, sinks };
	return loop_watch(sinks->traps->loop, &sinks->watch, EPOLLIN);
}
