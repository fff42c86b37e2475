/*
 * Measures TCP on 127.0.0.1 once for each line of input, and prints seconds for a round trip and
 * for a megabyte. One thread holds both ends, so that the scheduler adds nothing to either figure.
 */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define ROUND_TRIPS 500
#define BLOCK (32 << 10)
#define BLOCKS 256

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void pass(int from, int to, ssize_t len)
{
	static char bytes[BLOCK];

	if (write(from, bytes, len) != len || recv(to, bytes, len, MSG_WAITALL) != len)
		exit(1);
}

int main(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	struct sockaddr *any = (struct sockaddr *)&address;
	int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t len = sizeof(address);

	if (listener < 0 || client < 0 || bind(listener, any, len) < 0 || listen(listener, 1) < 0 ||
	    getsockname(listener, any, &len) < 0 || connect(client, any, len) < 0)
		return 1;

	int server = accept(listener, NULL, NULL);

	setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	setsockopt(server, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	while (getchar() != EOF) {
		double start = now();

		for (int i = 0; i < ROUND_TRIPS; i++) {
			pass(client, server, 1);
			pass(server, client, 1);
		}

		double middle = now();

		for (int i = 0; i < BLOCKS; i++)
			pass(client, server, BLOCK);
		printf("%g %g\n", (middle - start) / ROUND_TRIPS,
		       (now() - middle) / (BLOCKS * BLOCK / 1e6));
		fflush(stdout);
	}
	return 0;
}
