#include "base/netlink.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/netfilter/nfnetlink.h>
#include <string.h>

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

int netlink_send(int fd, const struct netlink_batch *batch)
{
	return send(fd, batch->bytes, netlink_len(batch), 0) < 0 ? -1 : 0;
}

int netlink_command(int fd, const struct netlink_batch *batch)
{
	struct {
		struct nlmsghdr header;
		struct nlmsgerr body;
	} reply;
	int code = 0;

	if (netlink_send(fd, batch) < 0)
		return -1;
	/* An error is queued by now even though no acknowledgement was asked for. */
	while (recv(fd, &reply, sizeof(reply), 0) == sizeof(reply))
		if (reply.header.nlmsg_type == NLMSG_ERROR && !code)
			code = -reply.body.error;
	errno = code;
	return code ? -1 : 0;
}
