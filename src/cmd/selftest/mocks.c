/* The lab's servers: a web host, an echo, a name server and three agents, in one process. */
#include "cmd/selftest/lab.h"

#include <arpa/inet.h>
#include <arpa/nameser.h>
#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/process.h"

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
static void serve_web(int listener)
{
	static const char reply[] = "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" MOCK_GREETING;
	AUTO_CLOSE int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	AUTO_BUF struct buf request = { 0 };
	char chunk[1024];

	limit_waits(fd);
	while (!strstr(buf_text(&request), "\r\n\r\n")) {
		ssize_t len = recv(fd, chunk, sizeof(chunk), 0);

		if (len <= 0)
			return;
		buf_add(&request, chunk, len);
	}
	send(fd, reply, strlen(reply), MSG_NOSIGNAL);
}

static void serve_agent(int listener)
{
	close(accept4(listener, NULL, NULL, SOCK_CLOEXEC));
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

static void serve_datagram(int fd, void (*change)(struct buf *message))
{
	AUTO_BUF struct buf message = { 0 };
	struct sockaddr_storage peer;
	socklen_t peer_len = sizeof(peer);
	char chunk[NS_PACKETSZ];
	ssize_t len = recvfrom(fd, chunk, sizeof(chunk), 0, (struct sockaddr *)&peer, &peer_len);

	if (len <= 0)
		return;
	buf_add(&message, chunk, len);
	if (change)
		change(&message);
	sendto(fd, message.data, message.len, 0, (struct sockaddr *)&peer, peer_len);
}

static void serve_echo(int fd)
{
	serve_datagram(fd, NULL);
}

static void serve_names(int fd)
{
	serve_datagram(fd, answer_query);
}

static const struct {
	int type;
	const char *host, *port;
	void (*serve)(int fd);
} servers[] = {
	{ SOCK_STREAM, MOCK_ADDRESS4, MOCK_PORT, serve_web },
	{ SOCK_STREAM, MOCK_ADDRESS6, MOCK_PORT, serve_web },
	{ SOCK_STREAM, "127.0.0.1", MOCK_PORT, serve_web },
	{ SOCK_DGRAM, MOCK_ADDRESS4, MOCK_PORT, serve_echo },
	{ SOCK_DGRAM, MOCK_ADDRESS6, MOCK_PORT, serve_echo },
	{ SOCK_DGRAM, "127.0.0.1", "53", serve_names },
	{ SOCK_STREAM, LAB_HOME_AGENT, NULL, serve_agent },
	{ SOCK_STREAM, LAB_TMP_AGENT, NULL, serve_agent },
	{ SOCK_STREAM, LAB_ABSTRACT_AGENT, NULL, serve_agent },
};

struct listeners {
	struct pollfd fds[ARRAY_SIZE(servers)];
	size_t len;
};

static void listeners_close(struct listeners *listeners)
{
	while (listeners->len)
		fd_close(&listeners->fds[--listeners->len].fd);
}

static int mocks_main(struct listeners *listeners, pid_t parent)
{
	if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) < 0 || getppid() != parent)
		return EXIT_FAILURE;
	while (TEMP_FAILURE_RETRY(poll(listeners->fds, listeners->len, -1)) > 0)
		for (size_t i = 0; i < listeners->len; i++)
			if (listeners->fds[i].revents)
				servers[i].serve(listeners->fds[i].fd);
	return EXIT_FAILURE;
}

pid_t mocks_start(bool *ipv6, struct error *error)
{
	AUTO(listeners_close) struct listeners listeners = { 0 };
	pid_t self = getpid();

	for (size_t i = 0; i < ARRAY_SIZE(servers); i++) {
		int fd = endpoint_bind(servers[i].type, servers[i].host, servers[i].port);

		listeners.fds[listeners.len++] = (struct pollfd){ fd, POLLIN, 0 };
		if (fd >= 0)
			continue;
		if (!strchr(servers[i].host, ':') || (*ipv6 && errno != EAFNOSUPPORT))
			return error_set(error, errno, "cannot start the mock host at %s",
					 servers[i].host);
		*ipv6 = false;
	}

	pid_t pid = fork();

	if (pid == 0)
		_exit(mocks_main(&listeners, self));
	return pid < 0 ? error_set(error, errno, "cannot start the mock hosts") : pid;
}

void mocks_stop(pid_t pid)
{
	kill(pid, SIGKILL);
	process_wait(pid);
}
