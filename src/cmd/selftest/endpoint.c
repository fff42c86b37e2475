/* The sockets of the mock hosts and the probes. */
#include "cmd/selftest/lab.h"

#include <errno.h>
#include <netdb.h>
#include <sys/un.h>

#include "base/fd.h"
#include "base/tcp.h"
#include "base/text.h"

static bool is_unix(const char *endpoint)
{
	return *endpoint == '/' || *endpoint == '@';
}

char *endpoint_host(const char *endpoint)
{
	const char *colon = strrchr(endpoint, ':');

	return colon ? xstrndup(endpoint, colon - endpoint) : xstrdup(endpoint);
}

char *endpoint_of(int fd, const char *endpoint)
{
	AUTO_FREE char *host = endpoint_host(endpoint);
	union tcp_address bound = { .v6 = { 0 } };

	if (is_unix(endpoint))
		return xstrdup(endpoint);
	getsockname(fd, &bound.any, &(socklen_t){ sizeof(bound) });
	return xasprintf("%s:%u", host, tcp_port(&bound));
}

static int look_up(struct socket_address *address, int type, const char *endpoint)
{
	const struct addrinfo hints = { .ai_socktype = type, .ai_flags = AI_NUMERICSERV };
	AUTO_FREE char *host = endpoint_host(endpoint);
	const char *port = endpoint + strlen(host);
	struct addrinfo *found;
	int code = getaddrinfo(host, port + (*port == ':'), &hints, &found);

	if (code) {
		errno = code == EAI_NONAME ? ENOENT : EIO;
		return -1;
	}
	address->len = found->ai_addrlen;
	memcpy(&address->storage, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return 0;
}

int endpoint_socket(struct socket_address *address, int type, const char *endpoint)
{
	const struct timeval patience = { .tv_sec = PATIENCE_SECONDS };
	struct sockaddr_un local = { AF_UNIX };

	if (is_unix(endpoint)) {
		strncpy(local.sun_path + (*endpoint == '@'), endpoint + (*endpoint == '@'),
			sizeof(local.sun_path) - 2);
		memcpy(&address->storage, &local, sizeof(local));
		address->len = sizeof(local);
	} else if (look_up(address, type, endpoint) < 0) {
		return -1;
	}

	int fd = socket(address->storage.ss_family, type | SOCK_CLOEXEC, 0);

	if (fd >= 0) {
		setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
		setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	}
	return fd;
}

int endpoint_connect(int type, const char *endpoint)
{
	struct socket_address address;
	AUTO_CLOSE int fd = endpoint_socket(&address, type, endpoint);

	if (fd < 0 || connect(fd, (struct sockaddr *)&address.storage, address.len) < 0)
		return -1;
	return fd_take(&fd);
}

int endpoint_bind(int type, const char *endpoint)
{
	struct socket_address address;
	AUTO_CLOSE int fd = endpoint_socket(&address, type, endpoint);

	if (fd < 0)
		return -1;
	if (address.storage.ss_family == AF_INET6 &&
	    setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 1 }, sizeof(int)) < 0)
		return -1;
	if (bind(fd, (struct sockaddr *)&address.storage, address.len) < 0 ||
	    (type == SOCK_STREAM && listen(fd, SOMAXCONN) < 0))
		return -1;
	return fd_take(&fd);
}
