/*
 * attempt HOW ADDRESS PORT [COUNT]: reaches for ADDRESS in one way, prints the outcome of the last
 * try, and exits at once. "sendto-spread" counts an IPv6 address up with each try.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <unistd.h>

#define THREADS 8

static union {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
} to;
static const char *how;
static long count = 1;

static bool is(const char *way)
{
	return strcmp(how, way) == 0;
}

static int open_socket(int type, int protocol)
{
	int fd = socket(to.any.sa_family, type, protocol);

	if (fd < 0) {
		perror("socket");
		exit(1);
	}
	return fd;
}

static long try_tcp(void)
{
	int fd = open_socket(SOCK_STREAM | (is("abandon") ? SOCK_NONBLOCK : 0), 0);
	long result = is("fast-open") ? sendto(fd, "x", 1, MSG_FASTOPEN, &to.any, sizeof(to))
				      : connect(fd, &to.any, sizeof(to));

	close(fd);
	return result;
}

static long try_udp(int fd)
{
	char byte = 'x';
	struct iovec data = { &byte, 1 };
	struct mmsghdr message = { { &to, sizeof(to), &data, 1 } };

	if (is("sendmsg"))
		return sendmsg(fd, &message.msg_hdr, 0);
	if (is("sendmmsg"))
		return sendmmsg(fd, &message, 1, 0);
	if (is("sendto") || is("sendto-spread"))
		return sendto(fd, &byte, 1, 0, &to.any, sizeof(to));
	if (connect(fd, &to.any, sizeof(to)) < 0)
		return -1;
	if (is("send"))
		return send(fd, &byte, 1, 0);
	if (is("write"))
		return write(fd, &byte, 1);
	if (is("writev"))
		return writev(fd, &data, 1);
	return sendfile(fd, open("/proc/self/exe", O_RDONLY), NULL, 1);
}

static long try_ping(void)
{
	bool v4 = to.any.sa_family == AF_INET;
	unsigned char echo[8] = { v4 ? 8 : 128 };
	int fd = open_socket(SOCK_DGRAM, v4 ? IPPROTO_ICMP : IPPROTO_ICMPV6);

	/* As ping(8) does. */
	setsockopt(fd, IPPROTO_IPV6, IPV6_RECVERR, &(int){ 1 }, sizeof(int));
	if (sendto(fd, echo, sizeof(echo), 0, &to.any, sizeof(to)) < 0)
		return -1;
	return recv(fd, echo, sizeof(echo), 0);
}

static void *connect_share(void *unused)
{
	for (long i = 0; i < count / THREADS; i++)
		if (try_tcp() == 0 || errno != ENETUNREACH)
			exit(1);
	return unused;
}

static long try_threads(void)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, connect_share, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	errno = ENETUNREACH;
	return -1;
}

static long try_all(void)
{
	long result = 0;

	if (is("threads"))
		return try_threads();
	if (is("ping"))
		return try_ping();
	for (long i = 0, fd = -1; i < count; i++) {
		if (is("sendto-spread"))
			to.v6.sin6_addr.s6_addr32[3] = htonl(i + 1);
		if (is("connect") || is("abandon") || is("fast-open"))
			result = try_tcp();
		else
			result = try_udp((int)(fd = fd < 0 ? open_socket(SOCK_DGRAM, 0) : fd));
	}
	return result;
}

int main(int argc, char **argv)
{
	if (argc < 4)
		return 2;
	how = argv[1];
	if (argc > 4)
		count = strtol(argv[4], NULL, 10);
	if (inet_pton(AF_INET, argv[2], &to.v4.sin_addr) == 1)
		to.any.sa_family = AF_INET;
	else if (inet_pton(AF_INET6, argv[2], &to.v6.sin6_addr) == 1)
		to.any.sa_family = AF_INET6;
	to.v4.sin_port = htons(strtol(argv[3], NULL, 10));
	puts(try_all() < 0 ? strerrorname_np(errno) : "sent");
	return 0;
}
