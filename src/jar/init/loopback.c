#include "jar/init/loopback.h"

#include <arpa/inet.h>
#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>
#include <net/if.h>

#include "config/address.h"

#define LOOPBACK_INDEX 1 /* in every network namespace */

union netlink_buffer {
	struct nlmsghdr header;
	char bytes[512];
};

static void close_socket(struct mnl_socket **netlink)
{
	if (*netlink)
		mnl_socket_close(*netlink);
}

static int ask(struct mnl_socket *netlink, union netlink_buffer *buffer)
{
	buffer->header.nlmsg_flags |= NLM_F_REQUEST | NLM_F_ACK;
	if (mnl_socket_sendto(netlink, buffer, buffer->header.nlmsg_len) < 0)
		return -1;

	ssize_t len = mnl_socket_recvfrom(netlink, buffer, sizeof(*buffer));

	return len < 0 || mnl_cb_run(buffer, len, 0, 0, NULL, NULL) < 0 ? -1 : 0;
}

static int bring_up(struct mnl_socket *netlink)
{
	union netlink_buffer buffer = { .bytes = { 0 } };
	struct nlmsghdr *header = mnl_nlmsg_put_header(&buffer);
	struct ifinfomsg *link = mnl_nlmsg_put_extra_header(header, sizeof(*link));

	header->nlmsg_type = RTM_NEWLINK;
	link->ifi_index = LOOPBACK_INDEX;
	link->ifi_flags = IFF_UP;
	link->ifi_change = IFF_UP;
	return ask(netlink, &buffer);
}

static int add_address(struct mnl_socket *netlink, int family, const char *local, const char *peer,
		       int prefix)
{
	union netlink_buffer buffer = { .bytes = { 0 } };
	struct nlmsghdr *header = mnl_nlmsg_put_header(&buffer);
	struct ifaddrmsg *address = mnl_nlmsg_put_extra_header(header, sizeof(*address));
	size_t len = family == AF_INET ? sizeof(struct in_addr) : sizeof(struct in6_addr);
	struct in6_addr bytes;

	header->nlmsg_type = RTM_NEWADDR;
	header->nlmsg_flags = NLM_F_CREATE;
	address->ifa_family = family;
	address->ifa_prefixlen = prefix;
	address->ifa_flags = IFA_F_NODAD;
	address->ifa_scope = family == AF_INET ? RT_SCOPE_HOST : RT_SCOPE_UNIVERSE;
	address->ifa_index = LOOPBACK_INDEX;
	inet_pton(family, local, &bytes);
	mnl_attr_put(header, IFA_LOCAL, len, &bytes);
	inet_pton(family, peer, &bytes);
	mnl_attr_put(header, IFA_ADDRESS, len, &bytes);
	return ask(netlink, &buffer);
}

int loopback_set_up(bool *has_ipv6, struct error *error)
{
	AUTO(close_socket)
	struct mnl_socket *netlink = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC);

	/* The address comes first, or the kernel adds its own 127.0.0.1, which has no peer. */
	if (!netlink || add_address(netlink, AF_INET, "127.0.0.1", JAR_ADDRESS4, 8) < 0 ||
	    bring_up(netlink) < 0)
		return error_set(error, errno, "cannot bring up the jar's loopback");
	*has_ipv6 = add_address(netlink, AF_INET6, JAR_ADDRESS6, JAR_ADDRESS6, 128) == 0;
	/* IPv6 may not be built in, or may be switched off. */
	if (*has_ipv6 || errno == EOPNOTSUPP || errno == EAFNOSUPPORT || errno == EACCES)
		return 0;
	return error_set(error, errno, "cannot give the jar's loopback its IPv6 address");
}
