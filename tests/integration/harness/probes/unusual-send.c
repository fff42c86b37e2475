/*
 * unusual-send HOW ADDRESS PORT: sends a byte to an address of IPv4 in a way that few programs
 * use, and prints the outcome.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <net/if.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define ROUNDS 2000

static struct sockaddr_in to = { AF_INET };
static struct iovec byte = { "x", 1 };
static struct msghdr message = { &to, sizeof(to), &byte, 1 };

static long send_batch(int fd)
{
	struct sockaddr_in local = { AF_INET, to.sin_port, { htonl(INADDR_LOOPBACK) } };
	struct mmsghdr batch[] = { { { &local, sizeof(local), &byte, 1 } }, { message } };

	return sendmmsg(fd, batch, 2, 0);
}

static long send_by_way_of(int fd, const char *interface)
{
	const struct in_pktinfo info = { (int)if_nametoindex(interface) };
	union {
		struct cmsghdr head;
		char room[CMSG_SPACE(sizeof(info))];
	} control = { { CMSG_LEN(sizeof(info)), IPPROTO_IP, IP_PKTINFO } };

	memcpy(CMSG_DATA(&control.head), &info, sizeof(info));
	return sendmsg(fd, &(struct msghdr){ &to, sizeof(to), &byte, 1, &control, sizeof(control) },
		       0);
}

static void *waver(void *unused)
{
	volatile in_addr_t *address = &to.sin_addr.s_addr;

	for (const in_addr_t both = *address ^ htonl(INADDR_LOOPBACK);;)
		*address ^= both;
	return unused;
}

/* Another thread changes the address to loopback and back, all the while. */
static long send_wavering(int fd)
{
	const in_addr_t foreign = to.sin_addr.s_addr;
	pthread_t thread;

	pthread_create(&thread, NULL, waver, NULL);
	for (int i = 0, tries = 0; i < ROUNDS || !tries; i++) {
		int stream = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);

		tries += *(volatile in_addr_t *)&to.sin_addr.s_addr == foreign;
		sendmsg(fd, &message, 0);
		(void)!connect(stream, (struct sockaddr *)&to, sizeof(to));
		close(stream);
	}
	return 0;
}

static long send_in_that_way(int fd, const char *how)
{
	if (strcmp(how, "batch") == 0)
		return send_batch(fd);
	if (strncmp(how, "by-", 3) == 0)
		return send_by_way_of(fd, how + 3);
	if (strcmp(how, "wavering") == 0)
		return send_wavering(fd);
	if (strcmp(how, "no-family") == 0)
		to.sin_family = AF_UNSPEC;
	if (strcmp(how, "undumpable") == 0)
		prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
	return sendmsg(fd, &message, 0);
}

int main(int argc, char **argv)
{
	if (argc < 4 || inet_pton(AF_INET, argv[2], &to.sin_addr) != 1)
		return 2;
	to.sin_port = htons(strtol(argv[3], NULL, 10));
	puts(send_in_that_way(socket(AF_INET, SOCK_DGRAM, 0), argv[1]) < 0 ? strerrorname_np(errno)
									   : "sent");
	return 0;
}
