#include "base/netlink.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/rtnetlink.h>
#include <net/if.h>

#include "base/text.h"

int netlink_open(int bus)
{
	return socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, bus);
}

size_t netlink_len(const struct netlink_batch *batch)
{
	return batch->last ? (char *)mnl_nlmsg_get_payload_tail(batch->last) - batch->bytes : 0;
}

struct nlmsghdr *netlink_add(struct netlink_batch *batch, uint16_t type, uint16_t flags,
			     const void *header, size_t len)
{
	struct nlmsghdr *request = mnl_nlmsg_put_header(batch->bytes + netlink_len(batch));

	request->nlmsg_type = type;
	request->nlmsg_flags = NLM_F_REQUEST | flags;
	memcpy(mnl_nlmsg_put_extra_header(request, len), header, len);
	batch->last = request;
	return request;
}

struct nlmsghdr *netlink_add_netfilter(struct netlink_batch *batch, uint16_t type, uint16_t flags,
				       uint8_t family, uint16_t resource)
{
	struct nfgenmsg header = {
		.nfgen_family = family,
		.version = NFNETLINK_V0,
		.res_id = htons(resource),
	};

	return netlink_add(batch, type, flags, &header, sizeof(header));
}

void netlink_put_address(struct nlmsghdr *request, uint16_t type, int family, const char *text)
{
	struct in6_addr address;

	if (text && inet_pton(family, text, &address) == 1)
		mnl_attr_put(request, type, family == AF_INET ? 4 : 16, &address);
}

void netlink_add_loopback_address(struct netlink_batch *batch, int family, const char *local,
				  const char *peer, uint8_t prefix)
{
	const struct ifaddrmsg header = {
		.ifa_family = family,
		.ifa_prefixlen = prefix,
		.ifa_flags = IFA_F_NODAD,
		.ifa_scope = text_after(local, "127.") ? RT_SCOPE_HOST : RT_SCOPE_UNIVERSE,
		.ifa_index = LOOPBACK_INDEX,
	};
	struct nlmsghdr *request =
		netlink_add(batch, RTM_NEWADDR, NLM_F_CREATE, &header, sizeof(header));

	netlink_put_address(request, IFA_LOCAL, family, local);
	netlink_put_address(request, IFA_ADDRESS, family, peer);
}

void netlink_add_loopback_up(struct netlink_batch *batch)
{
	const struct ifinfomsg header = { .ifi_index = LOOPBACK_INDEX,
					  .ifi_flags = IFF_UP,
					  .ifi_change = IFF_UP };

	netlink_add(batch, RTM_NEWLINK, 0, &header, sizeof(header));
}

/* The kernel has dealt with the batch, and queued its answers, by the time that this returns. */
static int send_batch(int fd, struct netlink_batch *batch)
{
	size_t len = netlink_len(batch);

	batch->last = NULL;
	return send(fd, batch->bytes, len, 0) < 0 ? -1 : 0;
}

int netlink_command(int fd, struct netlink_batch *batch)
{
	struct {
		struct nlmsghdr header;
		struct nlmsgerr body;
	} reply;
	int code = 0;

	if (send_batch(fd, batch) < 0)
		return -1;
	/* An error is queued even though no acknowledgement was asked for. */
	while (recv(fd, &reply, sizeof(reply), 0) >= 0)
		if (reply.header.nlmsg_type == NLMSG_ERROR && !code)
			code = -reply.body.error;
	if (code)
		errno = code;
	return code || errno != EAGAIN ? -1 : 0;
}

bool netlink_ask(int fd, struct netlink_batch *batch, uint16_t type, void *answer, size_t len)
{
	struct nlmsghdr *reply = (struct nlmsghdr *)batch->bytes;
	ssize_t size = NLMSG_LENGTH(len);

	if (send_batch(fd, batch) < 0 || recv(fd, reply, size, 0) != size ||
	    reply->nlmsg_type != type)
		return false;
	memcpy(answer, mnl_nlmsg_get_payload(reply), len);
	return true;
}
