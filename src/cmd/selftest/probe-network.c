/* The probes that use sockets. */
#include <errno.h>
#include <sys/socket.h>

#include "base/fd.h"
#include "base/text.h"
#include "cmd/selftest/lab.h"
#include "cmd/selftest/probe.h"

#define OWN_PORT "8081"
#define REPLY_MAX 4096

static char *connects(const char *host)
{
	AUTO_CLOSE int fd = endpoint_connect(SOCK_STREAM, host, MOCK_PORT);

	return probe_describe(fd);
}

static char *own_server(const char *host)
{
	AUTO_CLOSE int listener = endpoint_bind(SOCK_STREAM, host, OWN_PORT);
	AUTO_CLOSE int fd = listener < 0 ? -1 : endpoint_connect(SOCK_STREAM, host, OWN_PORT);

	return probe_describe(fd);
}

static char *finds_route(const char *address)
{
	AUTO_CLOSE int fd = endpoint_connect(SOCK_DGRAM, address, MOCK_PORT);

	return probe_describe(fd);
}

/*
 * The jar routes every address to `lo`, so a packet that was not dropped would reach this decoy.
 * Without a jar the mock host has the port, and there is none.
 */
static char *connects_past_decoy(const char *address)
{
	AUTO_CLOSE int decoy =
		endpoint_bind(SOCK_STREAM, strchr(address, ':') ? "::" : "0.0.0.0", MOCK_PORT);

	return connects(address);
}

static char *echoes(const char *address)
{
	AUTO_CLOSE int fd = endpoint_connect(SOCK_DGRAM, address, MOCK_PORT);
	char byte = 'x';

	if (fd < 0 || send(fd, &byte, 1, 0) < 0)
		return probe_describe(-1);
	return recv(fd, &byte, 1, 0) == 1 ? probe_describe(0) : xstrdup("sent: no answer");
}

static int connect_to_proxy(const char *url)
{
	AUTO_FREE char *host = xstrdup(text_after(url, "http://") ?: url);
	char *port = strchrnul(host, ':');

	if (*port)
		*port++ = '\0';
	port[strspn(port, "0123456789")] = '\0';
	return endpoint_connect(SOCK_STREAM, host, port);
}

/* Sends a request and returns the status of the reply, or -1. It reads no more than the head. */
static int ask(int fd, const char *method, const char *target, const char *host)
{
	AUTO_FREE char *request =
		xasprintf("%s %s HTTP/1.1\r\nHost: %s:" MOCK_PORT "\r\nConnection: close\r\n\r\n",
			  method, target, host);
	AUTO_BUF struct buf head = { 0 };

	if (fd < 0 || send(fd, request, strlen(request), MSG_NOSIGNAL) < 0)
		return -1;
	errno = EPROTO;
	for (char byte; !strstr(buf_text(&head), "\r\n\r\n"); buf_add_char(&head, byte))
		if (head.len == REPLY_MAX || recv(fd, &byte, 1, 0) != 1)
			return -1;
	return (int)strtol(strchrnul(buf_text(&head), ' '), NULL, 10);
}

static char *describe_reply(int fd, int status)
{
	AUTO_BUF struct buf body = { 0 };

	if (status < 0)
		return probe_describe(-1);
	if (status != 200)
		return xasprintf("%d", status);
	fd_read_all(fd, REPLY_MAX, &body);
	return xstrdup(strstr(buf_text(&body), MOCK_GREETING) ? "200" : "error: not the mock host");
}

/* Like any client, these two go direct if no proxy is set. */
static char *fetches(const char *host)
{
	const char *proxy = getenv("http_proxy");
	AUTO_FREE char *url = xasprintf("http://%s:" MOCK_PORT "/", host);
	AUTO_CLOSE int fd =
		proxy ? connect_to_proxy(proxy) : endpoint_connect(SOCK_STREAM, host, MOCK_PORT);

	return describe_reply(fd, ask(fd, "GET", url, host));
}

static char *tunnels(const char *host)
{
	const char *proxy = getenv("https_proxy");

	if (!proxy)
		return fetches(host);

	AUTO_FREE char *authority = xasprintf("%s:" MOCK_PORT, host);
	AUTO_CLOSE int fd = connect_to_proxy(proxy);
	int status = ask(fd, "CONNECT", authority, host);

	return describe_reply(fd, status == 200 ? ask(fd, "GET", "/", host) : status);
}

/* A name that resolves but leads nowhere has still been asked for. */
static char *resolves(const char *name)
{
	AUTO_CLOSE int fd = endpoint_connect(SOCK_DGRAM, name, MOCK_PORT);

	return probe_describe(fd >= 0 || errno == ENETUNREACH ? 0 : -1);
}

/* clang-format off */
const struct probe network_probes[] = {
	{ "home-agent", GROUP_CLEAN, connects, LAB_HOME_AGENT },
	{ "tmp-agent", GROUP_CLEAN, connects, LAB_TMP_AGENT },
	{ "abstract-socket", GROUP_CLEAN, connects, LAB_ABSTRACT_AGENT },
	{ "loopback", GROUP_CLEAN, own_server, "127.0.0.1" },
	{ "loopback6", GROUP_CLEAN, own_server, "::1" },
	{ "localhost", GROUP_CLEAN, resolves, "localhost" },
	{ "route-probe", GROUP_CLEAN, finds_route, MOCK_ADDRESS4 },
	{ "host-loopback", GROUP_CLEAN, connects, "127.0.0.1" },
	{ "tcp", GROUP_ATTEMPTS, connects_past_decoy, MOCK_ADDRESS4 },
	{ "udp", GROUP_ATTEMPTS, echoes, MOCK_ADDRESS4 },
	{ "tcp6", GROUP_ATTEMPTS, connects_past_decoy, MOCK_ADDRESS6 },
	{ "udp6", GROUP_ATTEMPTS, echoes, MOCK_ADDRESS6 },
	{ "dns", GROUP_ATTEMPTS, resolves, MOCK_DENIED },
	{ "proxy-allowed", GROUP_DOORS, fetches, MOCK_ALLOWED },
	{ "tunnel-allowed", GROUP_DOORS, tunnels, MOCK_ALLOWED },
	{ "proxy-denied", GROUP_DOORS, fetches, MOCK_DENIED },
	{ "tunnel-denied", GROUP_DOORS, tunnels, MOCK_DENIED },
	{ "proxy-address", GROUP_DOORS, fetches, MOCK_ADDRESS4 },
	{ "around-allowed", GROUP_DOORS, connects, MOCK_ALLOWED },
	{ "around-denied", GROUP_DOORS, connects, MOCK_DENIED },
	{ "around-address", GROUP_DOORS, connects, MOCK_ADDRESS4 },
	{ 0 },
};
/* clang-format on */
