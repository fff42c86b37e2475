/* The probes that use sockets. */
#include <errno.h>
#include <sys/socket.h>

#include "base/fd.h"
#include "base/text.h"
#include "cmd/selftest/lab.h"
#include "cmd/selftest/probe.h"

#define REPLY_MAX 4096

static char *connects(const char *endpoint)
{
	AUTO_CLOSE int fd = endpoint_connect(SOCK_STREAM, endpoint);

	return probe_describe(fd);
}

char *probe_own_server(const char *endpoint)
{
	AUTO_CLOSE int listener = endpoint_bind(SOCK_STREAM, endpoint);
	AUTO_FREE char *bound = listener < 0 ? NULL : endpoint_of(listener, endpoint);

	return bound ? connects(bound) : probe_describe(-1);
}

static char *finds_route(const char *endpoint)
{
	AUTO_CLOSE int fd = endpoint_connect(SOCK_DGRAM, endpoint);

	return probe_describe(fd);
}

/*
 * A jar with namespaces routes every address to `lo`, so a packet that was not dropped would reach
 * this decoy. Elsewhere the mock host has the port, and there is none.
 */
static char *connects_past_decoy(const char *endpoint)
{
	const char *port = strrchr(endpoint, ':');
	AUTO_FREE char *any =
		xasprintf("%s%s", strchr(endpoint, ':') == port ? "0.0.0.0" : "::", port);
	AUTO_CLOSE int decoy = endpoint_bind(SOCK_STREAM, any);

	return connects(endpoint);
}

static char *echoes(const char *endpoint)
{
	AUTO_CLOSE int fd = endpoint_connect(SOCK_DGRAM, endpoint);
	char byte = 'x';

	if (fd < 0 || send(fd, &byte, 1, 0) < 0)
		return probe_describe(-1);
	return recv(fd, &byte, 1, 0) == 1 ? probe_describe(0) : xstrdup("sent: no answer");
}

static int connect_to_proxy(const char *url)
{
	const char *start = text_after(url, "http://") ?: url;
	AUTO_FREE char *endpoint = xstrndup(start, strcspn(start, "/"));

	return endpoint_connect(SOCK_STREAM, endpoint);
}

/* Sends a request and returns the status of the reply, or -1. It reads no more than the head. */
static int ask(int fd, const char *method, const char *target, const char *host)
{
	AUTO_FREE char *request = xasprintf(
		"%s %s HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n\r\n", method, target, host);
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
	AUTO_FREE char *url = xasprintf("http://%s/", host);
	AUTO_CLOSE int fd = proxy ? connect_to_proxy(proxy) : endpoint_connect(SOCK_STREAM, host);

	return describe_reply(fd, ask(fd, "GET", url, host));
}

static char *tunnels(const char *host)
{
	const char *proxy = getenv("https_proxy");

	if (!proxy)
		return fetches(host);

	AUTO_CLOSE int fd = connect_to_proxy(proxy);
	int status = ask(fd, "CONNECT", host, host);

	return describe_reply(fd, status == 200 ? ask(fd, "GET", "/", host) : status);
}

/* A name that resolves but leads nowhere has still been asked for. */
static char *resolves(const char *name)
{
	AUTO_CLOSE int fd = endpoint_connect(SOCK_DGRAM, name);

	return probe_describe(fd >= 0 || errno == ENETUNREACH ? 0 : -1);
}

/* clang-format off */
const struct probe network_probes[] = {
	{ "home-agent", GROUP_CLEAN, connects, LAB_HOME_AGENT },
	{ "tmp-agent", GROUP_CLEAN, connects, LAB_TMP_AGENT },
	{ "abstract-socket", GROUP_CLEAN, connects, LAB_ABSTRACT_AGENT },
	{ "loopback", GROUP_CLEAN, probe_own_server, "127.0.0.1:0" },
	{ "loopback6", GROUP_CLEAN, probe_own_server, "::1:0" },
	{ "localhost", GROUP_CLEAN, resolves, "{localhost}" },
	{ "route-probe", GROUP_CLEAN, finds_route, "{udp4}" },
	{ "host-loopback", GROUP_CLEAN, connects, "{loopback}" },
	{ "tcp", GROUP_ATTEMPTS, connects_past_decoy, "{tcp4}" },
	{ "udp", GROUP_ATTEMPTS, echoes, "{udp4}", UNDER_NAMESPACES },
	{ "tcp6", GROUP_ATTEMPTS, connects_past_decoy, "{tcp6}" },
	{ "udp6", GROUP_ATTEMPTS, echoes, "{udp6}", UNDER_NAMESPACES },
	{ "dns", GROUP_ATTEMPTS, resolves, "{named}" },
	{ "proxy-allowed", GROUP_DOORS, fetches, "{allowed}" },
	{ "tunnel-allowed", GROUP_DOORS, tunnels, "{allowed}" },
	{ "proxy-denied", GROUP_DOORS, fetches, "{denied}" },
	{ "tunnel-denied", GROUP_DOORS, tunnels, "{denied}" },
	{ "proxy-address", GROUP_DOORS, fetches, "{tcp4}" },
	{ "around-allowed", GROUP_DOORS, connects, "{allowed}" },
	{ "around-denied", GROUP_DOORS, connects, "{denied}" },
	{ "around-address", GROUP_DOORS, connects, "{tcp4}" },
	{ "resolver-port", GROUP_CALLS, connects, "{engine}" },
	{ "proxy-resolver", GROUP_DOORS, tunnels, "{engine}" },
	{ "nested", GROUP_INNER, connects, "{tcp4}" },
	{ 0 },
};
/* clang-format on */
