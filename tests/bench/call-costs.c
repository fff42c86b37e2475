/*
 * For each line of input, prints the seconds that each of these takes on 127.0.0.1: a TCP
 * connection from socket() to close(), its connect() alone, a datagram with sendto() and
 * recvfrom(), and one on connected sockets. One thread holds both ends.
 */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define TIMES 200

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int checked(long result)
{
	if (result < 0) {
		perror("call-costs");
		exit(1);
	}
	return (int)result;
}

static int bound(int type, struct sockaddr_in *address)
{
	int fd = checked(socket(AF_INET, type, 0));

	*address = (struct sockaddr_in){ AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	checked(bind(fd, (struct sockaddr *)address, sizeof(*address)));
	checked(getsockname(fd, (struct sockaddr *)address, &(socklen_t){ sizeof(*address) }));
	return fd;
}

static void time_connections(int listener, const struct sockaddr_in *address)
{
	double start = now(), connecting = 0;

	for (int i = 0; i < TIMES; i++) {
		int client = checked(socket(AF_INET, SOCK_STREAM, 0));
		double before = now();

		checked(connect(client, (const struct sockaddr *)address, sizeof(*address)));
		connecting += now() - before;
		/* A reset leaves no port in TIME_WAIT. */
		setsockopt(client, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 },
			   sizeof(struct linger));
		close(checked(accept(listener, NULL, NULL)));
		close(client);
	}
	printf("%g %g ", (now() - start) / TIMES, connecting / TIMES);
}

/* With @to NULL, the socket is connected. */
static void time_datagrams(int fd, const struct sockaddr_in *to)
{
	struct sockaddr_in from;
	socklen_t len = sizeof(from);
	double start = now();
	char byte = 0;

	for (int i = 0; i < TIMES; i++) {
		checked(sendto(fd, &byte, 1, 0, (const struct sockaddr *)to, to ? sizeof(*to) : 0));
		checked(recvfrom(fd, &byte, 1, 0, to ? (struct sockaddr *)&from : NULL,
				 to ? &len : NULL));
	}
	printf("%g ", (now() - start) / TIMES);
}

int main(void)
{
	struct sockaddr_in server, own;
	int listener = bound(SOCK_STREAM, &server), datagrams = bound(SOCK_DGRAM, &own);

	checked(listen(listener, 1));
	checked(connect(datagrams, (struct sockaddr *)&own, sizeof(own)));
	while (getchar() != EOF) {
		time_connections(listener, &server);
		time_datagrams(datagrams, &own);
		time_datagrams(datagrams, NULL);
		putchar('\n');
		fflush(stdout);
	}
	return 0;
}
