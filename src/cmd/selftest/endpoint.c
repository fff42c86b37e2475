#include "cmd/selftest/endpoint.h"

#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/fd.h"

#define PATIENCE_SECONDS 5

struct endpoint {
	union {
		struct sockaddr any;
		struct sockaddr_un local;
	};
	socklen_t len;
};

static int look_up(struct endpoint *endpoint, int type, const char *host, const char *port)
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

static int open_socket(struct endpoint *endpoint, int type, const char *host, const char *port)
{
	*endpoint =
		(struct endpoint){ .local.sun_family = AF_UNIX, .len = sizeof(endpoint->local) };
	if (*host == '/' || *host == '@')
		strncpy(endpoint->local.sun_path + (*host == '@'), host + (*host == '@'),
			sizeof(endpoint->local.sun_path) - 2);
	else if (look_up(endpoint, type, host, port) < 0)
		return -1;
	return socket(endpoint->any.sa_family, type | SOCK_CLOEXEC, 0);
}

void endpoint_limit_waits(int fd)
{
	const struct timeval patience = { .tv_sec = PATIENCE_SECONDS };

	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
}

int endpoint_connect(int type, const char *host, const char *port)
{
	struct endpoint endpoint;
	AUTO_CLOSE int fd = open_socket(&endpoint, type, host, port);

	if (fd < 0)
		return -1;
	endpoint_limit_waits(fd);
	return connect(fd, &endpoint.any, endpoint.len) < 0 ? -1 : fd_take(&fd);
}

int endpoint_bind(int type, const char *host, const char *port)
{
	struct endpoint endpoint;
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
