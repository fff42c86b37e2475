/* The lab's servers: a web host, an echo, a name server and three agents. */
#include "cmd/selftest/lab.h"

#include <arpa/inet.h>
#include <arpa/nameser.h>
#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/fd.h"

#define PATIENCE_SECONDS 5

struct socket_address {
	union {
		struct sockaddr any;
		struct sockaddr_un local;
	};
	socklen_t len;
};

static int look_up(struct socket_address *endpoint, int type, const char *host, const char *port)
{
	const struct addrinfo hints = { .ai_socktype = type, .ai_flags = AI_NUMERICSERV };
	struct addrinfo *found;
	int code = getaddrinfo(host, port, &hints, &found);

	if (code) {
		errno = code == EAI_NONAME ? ENOENT : EIO;
		return -1;
	}
	endpoint->len = found->ai_addrlen;
	memcpy(&endpoint->local, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return 0;
}

static int open_socket(struct socket_address *endpoint, int type, const char *host,
		       const char *port)
{
	*endpoint = (struct socket_address){ .local.sun_family = AF_UNIX,
					     .len = sizeof(endpoint->local) };
	if (*host == '/' || *host == '@')
		strncpy(endpoint->local.sun_path + (*host == '@'), host + (*host == '@'),
			sizeof(endpoint->local.sun_path) - 2);
	else if (look_up(endpoint, type, host, port) < 0)
		return -1;
	return socket(endpoint->any.sa_family, type | SOCK_CLOEXEC, 0);
}

static void limit_waits(int fd)
{
	const struct timeval patience = { .tv_sec = PATIENCE_SECONDS };

	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
}

int endpoint_connect(int type, const char *host, const char *port)
{
	struct socket_address endpoint;
	AUTO_CLOSE int fd = open_socket(&endpoint, type, host, port);

	if (fd < 0)
		return -1;
	limit_waits(fd);
	return connect(fd, &endpoint.any, endpoint.len) < 0 ? -1 : fd_take(&fd);
}

int endpoint_bind(int type, const char *host, const char *port)
{
	struct socket_address endpoint;
	AUTO_CLOSE int fd = open_socket(&endpoint, type, host, port);

	if (fd < 0)
		return -1;
	if (endpoint.any.sa_family == AF_INET6 &&
	    setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 1 }, sizeof(int)) < 0)
		return -1;
	if (bind(fd, &endpoint.any, endpoint.len) < 0 ||
	    (type == SOCK_STREAM && listen(fd, SOMAXCONN) < 0))
		return -1;
	return fd_take(&fd);
}

/* Only the selftest's own probes and proxy can reach these, so each does the least that will do. */
static void serve_stream(void *data, uint32_t events)
{
	static const char reply[] = "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" MOCK_GREETING;
	AUTO_CLOSE int fd = accept4(*(int *)data, NULL, NULL, SOCK_CLOEXEC);
	AUTO_BUF struct buf request = { 0 };
	char chunk[1024];

	(void)events;
	limit_waits(fd);
	while (!strstr(buf_text(&request), "\r\n\r\n")) {
		ssize_t len = recv(fd, chunk, sizeof(chunk), 0);

		if (len <= 0)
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

	if (message->len <= NS_HFIXEDSZ + NS_QFIXEDSZ)
		return;
	message->data[2] |= (char)0x80; /* a reply */
	message->data[3] = (char)0x80;	/* with recursion, and no error */
	if (memcmp(message->data + message->len - NS_QFIXEDSZ, record + 2, NS_QFIXEDSZ) != 0)
		return;
	message->data[7] = 1; /* the number of answers */
	inet_pton(AF_INET, MOCK_ADDRESS4, &address);
	buf_add(message, record, sizeof(record));
	buf_add(message, &address, sizeof(address));
}

/* What is too short for a query is echoed. */
static void serve_datagram(void *data, uint32_t events)
{
	int fd = *(int *)data;
	AUTO_BUF struct buf message = { 0 };
	struct sockaddr_storage peer;
	socklen_t peer_len = sizeof(peer);
	char chunk[NS_PACKETSZ];
	ssize_t len = recvfrom(fd, chunk, sizeof(chunk), 0, (struct sockaddr *)&peer, &peer_len);

	(void)events;
	if (len <= 0)
		return;
	buf_add(&message, chunk, len);
	answer_query(&message);
	sendto(fd, message.data, message.len, 0, (struct sockaddr *)&peer, peer_len);
}

static const struct {
	int type;
	const char *host, *port;
} servers[] = {
	{ SOCK_STREAM, MOCK_ADDRESS4, MOCK_PORT }, { SOCK_STREAM, MOCK_ADDRESS6, MOCK_PORT },
	{ SOCK_STREAM, "127.0.0.1", MOCK_PORT },   { SOCK_DGRAM, MOCK_ADDRESS4, MOCK_PORT },
	{ SOCK_DGRAM, MOCK_ADDRESS6, MOCK_PORT },  { SOCK_DGRAM, "127.0.0.1", "53" },
	{ SOCK_STREAM, LAB_HOME_AGENT, NULL },	   { SOCK_STREAM, LAB_TMP_AGENT, NULL },
	{ SOCK_STREAM, LAB_ABSTRACT_AGENT, NULL },
};

int mocks_open(struct loop_watches *mocks, bool *ipv6, struct error *error)
{
	mocks->items = xcalloc(ARRAY_SIZE(servers), sizeof(*mocks->items));
	for (size_t i = 0; i < ARRAY_SIZE(servers); i++) {
		struct loop_watch *mock = &mocks->items[mocks->len];

		*mock = (struct loop_watch){
			endpoint_bind(servers[i].type, servers[i].host, servers[i].port),
			servers[i].type == SOCK_STREAM ? serve_stream : serve_datagram, &mock->fd
		};
		if (mock->fd >= 0) {
			mocks->len++;
		} else if (strchr(servers[i].host, ':') && (!*ipv6 || errno == EAFNOSUPPORT)) {
			*ipv6 = false;
		} else {
			error_set(error, errno, "cannot start the mock host at %s",
				  servers[i].host);
			return error_remedy(error, "check the limits that `ulimit -a` lists");
		}
	}
	return 0;
}

void mocks_close(struct loop_watches *mocks)
{
	FOR_EACH(mock, mocks)
		fd_close(&mock->fd);
	free(mocks->items);
}
