/* Requests to the kernel, several to a system call. What fails returns -1 and sets errno. */
#pragma once

#include <libmnl/libmnl.h>
#include <stdalign.h>

/* `lo` is the first interface of every network namespace. */
#define LOOPBACK_INDEX 1

/* Start from all zeroes. The room is for requests of fixed size, never for a user's text. */
struct netlink_batch {
	struct nlmsghdr *last;
	alignas(struct nlmsghdr) char bytes[8192];
};

/* A non-blocking socket. */
int netlink_open(int bus);

/* How many bytes of the room are taken. */
size_t netlink_len(const struct netlink_batch *batch);

/* Starts a further request, with a copy of @header. Attributes go on it with libmnl. */
struct nlmsghdr *netlink_add(struct netlink_batch *batch, uint16_t type, uint16_t flags,
			     const void *header, size_t len);

/* The same for nfnetlink, whose requests share one header. */
struct nlmsghdr *netlink_add_netfilter(struct netlink_batch *batch, uint16_t type, uint16_t flags,
				       uint8_t family, uint16_t resource);

/* Puts the address that @text spells on a request. NULL puts nothing. */
void netlink_put_address(struct nlmsghdr *request, uint16_t type, int family, const char *text);

/* Requests for NETLINK_ROUTE: to give `lo` an address, whose @peer may be NULL; to bring it up. */
void netlink_add_loopback_address(struct netlink_batch *batch, int family, const char *local,
				  const char *peer, uint8_t prefix);
void netlink_add_loopback_up(struct netlink_batch *batch);

/* Sends requests that have no answer, and empties the batch. Fails with the first one's error. */
int netlink_command(int fd, struct netlink_batch *batch);

/* Sends one request. Returns whether the reply is of @type; its first @len bytes go to @answer. */
bool netlink_ask(int fd, struct netlink_batch *batch, uint16_t type, void *answer, size_t len);
