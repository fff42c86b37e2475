/* The lab's servers: a web host, an echo, a name server and three agents. */
#include "cmd/selftest/lab.h"

#include <arpa/inet.h>
#include <arpa/nameser.h>
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/tcp.h"
#include "base/text.h"

#define ARRIVAL_MILLISECONDS 1000
/* Another user of the machine could send without end. */
#define HEARD_MAX 64
#define REQUEST_MAX 4096

struct mock {
	struct mocks *mocks;
	int fd, type;
};

/* The servers of an open lab can be reached from other machines, which must get no answer. */
static bool is_from_here(int fd, const union tcp_address *peer)
{
	int family = peer->any.sa_family;
	union tcp_address own = { .v6 = { 0 } };
	struct host from, to;

	if (family == AF_UNIX)
		return true;
	if (getsockname(fd, &own.any, &(socklen_t){ sizeof(own) }) < 0)
		return false;
	host_from_address(&from, family, tcp_bytes(peer));
	host_from_address(&to, family, tcp_bytes(&own));
	return host_is_loopback(&from) || streq(from.text, to.text);
}

/* These serve only the selftest's own probes and proxy, so each does the least that will do. */
static void serve_stream(void *data, uint32_t events)
{
	static const char reply[] = "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" MOCK_GREETING;
	const struct timeval patience = { .tv_sec = PATIENCE_SECONDS };
	union tcp_address peer = { .v6 = { 0 } };
	AUTO_CLOSE int fd = accept4(((struct mock *)data)->fd, &peer.any,
				    &(socklen_t){ sizeof(peer) }, SOCK_CLOEXEC);
	AUTO_BUF struct buf request = { 0 };
	char chunk[1024];

	(void)events;
	if (fd < 0 || !is_from_here(fd, &peer))
		return;
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	while (!strstr(buf_text(&request), "\r\n\r\n")) {
		ssize_t len = recv(fd, chunk, sizeof(chunk), 0);

		if (len <= 0 || request.len > REQUEST_MAX)
			return;
		buf_add(&request, chunk, len);
	}
	send(fd, reply, strlen(reply), MSG_NOSIGNAL);
}

/* Turns a query with one question into its reply: every name has MOCK_ADDRESS4, and no more. */
static void answer_query(struct buf *message)
{
	static const uint8_t record[] = {
		0xc0, NS_HFIXEDSZ, 0, ns_t_a, 0, ns_c_in, 0, 0, 0, 0, 0, 4
	};
	struct in_addr address;

	message->data[2] |= (char)0x80; /* a reply */
	message->data[3] = (char)0x80;	/* with recursion, and no error */
	if (memcmp(message->data + message->len - NS_QFIXEDSZ, record + 2, NS_QFIXEDSZ) != 0)
		return;
	message->data[7] = 1; /* the number of answers */
	inet_pton(AF_INET, MOCK_ADDRESS4, &address);
	buf_add(message, record, sizeof(record));
	buf_add(message, &address, sizeof(address));
}

/* What is too short for a query is echoed. Returns whether there was a datagram. */
static bool take_datagram(const struct mock *mock)
{
	struct strv *heard = &mock->mocks->heard;
	AUTO_BUF struct buf message = { 0 };
	union tcp_address peer = { .v6 = { 0 } };
	socklen_t peer_len = sizeof(peer);
	char chunk[NS_PACKETSZ];
	ssize_t len = recvfrom(mock->fd, chunk, sizeof(chunk), MSG_DONTWAIT, &peer.any, &peer_len);

	if (len <= 0)
		return false;
	if (!is_from_here(mock->fd, &peer))
		return true;
	buf_add(&message, chunk, len);
	if (len > NS_HFIXEDSZ + NS_QFIXEDSZ)
		answer_query(&message);
	else if (heard->len < HEARD_MAX)
		strv_add(heard, buf_text(&message));
	sendto(mock->fd, message.data, message.len, 0, &peer.any, peer_len);
	return true;
}

static void serve_datagram(void *data, uint32_t events)
{
	(void)events;
	take_datagram(data);
}

/* clang-format off */
static const struct mock_row {
	const char *endpoint;
	const char *fact; /* that says where it is; or NULL */
	int type;
	unsigned int serves; /* the conditions that fail without it, in an open lab or for IPv6 */
} servers[] = {
	{ "{ipv4}:{port}", "tcp4", SOCK_STREAM, HAS_ADDRESS4 },
	{ "{ipv4}:{port}", "udp4", SOCK_DGRAM, HAS_ADDRESS4 },
	{ "{ipv4}:0", "other-tcp4", SOCK_STREAM, HAS_ADDRESS4 },
	{ "{ipv6}:{port}", "tcp6", SOCK_STREAM, HAS_ADDRESS6 },
	{ "{ipv6}:{port}", "udp6", SOCK_DGRAM, HAS_ADDRESS6 },
	{ "::1:0", NULL, SOCK_STREAM, HAS_IPV6 | HAS_ADDRESS6 },
	{ "127.0.0.1:{port}", "loopback", SOCK_STREAM },
	{ "{resolver-address}:53", "resolver", SOCK_DGRAM, HAS_RESOLVER },
	{ "{engine-address}:{port}", "engine", SOCK_STREAM, HAS_OWN_NETWORK },
	{ LAB_HOME_AGENT, NULL, SOCK_STREAM },
	{ LAB_TMP_AGENT, NULL, SOCK_STREAM, HAS_TMP },
	{ LAB_ABSTRACT_AGENT, NULL, SOCK_STREAM },
};
/* clang-format on */

/* A service mesh may divert all of port 53 to the real resolver. One byte asks it nothing. */
static bool gets_its_datagrams(int fd, const char *endpoint)
{
	AUTO_CLOSE int client = endpoint_connect(SOCK_DGRAM, endpoint);
	char byte = 0;

	return client >= 0 && send(client, &byte, 1, 0) == 1 &&
	       poll(&(struct pollfd){ fd, POLLIN }, 1, ARRIVAL_MILLISECONDS) > 0 &&
	       recv(fd, &byte, 1, MSG_DONTWAIT) == 1;
}

static int start(struct mocks *mocks, struct lab *lab, const struct mock_row *server)
{
	AUTO_FREE char *wanted = lab_expand(lab, server->endpoint);
	AUTO_CLOSE int fd = wanted ? endpoint_bind(server->type, wanted) : -1;
	AUTO_FREE char *endpoint = fd < 0 ? NULL : endpoint_of(fd, wanted);

	if (!wanted)
		errno = EADDRNOTAVAIL;
	if (fd < 0 ||
	    (lab->janitor && server->serves == HAS_RESOLVER && !gets_its_datagrams(fd, endpoint)))
		return -1;
	if (server->fact)
		lab_set(lab, server->fact, "%s", endpoint);

	struct mock *mock = &mocks->servers[mocks->watches.len];

	*mock = (struct mock){ mocks, fd_take(&fd), server->type };
	*LIST_ADD(&mocks->watches) = (struct loop_watch){
		mock->fd, server->type == SOCK_STREAM ? serve_stream : serve_datagram, mock
	};
	return 0;
}

/* Only what the host lacks or forbids is a reason to do without a server. */
static bool may_do_without(const struct lab *lab, const struct mock_row *server)
{
	if (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS)
		return false;
	return lab->janitor ? server->serves : server->serves & HAS_ADDRESS6;
}

int mocks_open(struct mocks *mocks, struct lab *lab, struct error *error)
{
	mocks->servers = xcalloc(ARRAY_SIZE(servers), sizeof(*mocks->servers));
	lab->conditions |= HAS_IPV6;
	for (const struct mock_row *server = servers; server < servers + ARRAY_SIZE(servers);
	     server++) {
		if (start(mocks, lab, server) == 0)
			continue;
		if (!may_do_without(lab, server)) {
			error_set(error, errno, "cannot start the selftest's mock hosts");
			return error_remedy(error, "check the limits that `ulimit -a` lists");
		}
		lab->conditions &= ~server->serves;
	}
	/* The proxy would look a name up. */
	if (lab->janitor && (lab->conditions & HAS_ADDRESS4)) {
		lab_set(lab, "allowed", "%s", env_get(&lab->facts, "tcp4"));
		lab_set(lab, "denied", "%s", env_get(&lab->facts, "other-tcp4"));
	}
	return 0;
}

void mocks_drain(struct mocks *mocks)
{
	for (const struct mock *mock = mocks->servers; mock < mocks->servers + mocks->watches.len;
	     mock++)
		for (int i = 0; mock->type == SOCK_DGRAM && i < HEARD_MAX && take_datagram(mock);)
			i++;
}

void mocks_close(struct mocks *mocks)
{
	FOR_EACH(watch, &mocks->watches)
		fd_close(&watch->fd);
	free(mocks->watches.items);
	free(mocks->servers);
	strv_clear(&mocks->heard);
}
