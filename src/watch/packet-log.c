#include "watch/packet-log.h"

#include <errno.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_log.h>
#include <linux/sock_diag.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/netlink.h"

#define BATCH 32
#define MESSAGE_SIZE 512

int packet_log_start(struct packet_log *log, struct loop *loop)
{
	/* The kernel cuts this down to net.core.rmem_max, and spends it only on what waits. */
	const int size = 4 << 20, on = 1;

	if (setsockopt(log->watch.fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size)) < 0)
		return -1;
	/* Or a netlink socket that overflowed drops everything until it is empty. UDP does not. */
	if (setsockopt(log->watch.fd, SOL_NETLINK, NETLINK_NO_ENOBUFS, &on, sizeof(on)) < 0 &&
	    errno != ENOPROTOOPT)
		return -1;
	return loop_watch(loop, &log->watch, EPOLLIN);
}

/* Unlike the counter of a firewall rule, this one can be read without a capability. */
uint32_t packet_log_count_lost(struct packet_log *log)
{
	uint32_t memory[SK_MEMINFO_VARS], before = log->drops;

	if (getsockopt(log->watch.fd, SOL_SOCKET, SO_MEMINFO, memory,
		       &(socklen_t){ sizeof(memory) }) == 0)
		log->drops = memory[SK_MEMINFO_DROPS];
	return log->drops - before;
}

static int note_payload(const struct nlattr *attribute, void *data)
{
	if (mnl_attr_get_type(attribute) == NFULA_PAYLOAD)
		*(const struct nlattr **)data = attribute;
	return MNL_CB_OK;
}

const uint8_t *packet_log_payload(const void *message, size_t *len)
{
	const size_t headers = MNL_NLMSG_HDRLEN + sizeof(struct nfgenmsg);
	const struct nlmsghdr *header = message;
	const struct nlattr *payload = NULL;

	if (*len < headers || header->nlmsg_len < headers || header->nlmsg_len > *len ||
	    header->nlmsg_type != (NFNL_SUBSYS_ULOG << 8 | NFULNL_MSG_PACKET))
		return NULL;
	mnl_attr_parse_payload((const char *)message + headers, header->nlmsg_len - headers,
			       note_payload, &payload);
	if (!payload)
		return NULL;
	*len = mnl_attr_get_payload_len(payload);
	return mnl_attr_get_payload(payload);
}

bool packet_log_parse(struct packet *packet, const void *message, size_t len)
{
	const uint8_t *payload = packet_log_payload(message, &len);

	return payload && packet_parse(packet, payload, len);
}

/* The queue must have room for a batch. Returns how many messages were read. */
static size_t read_batch(struct packet_log *log)
{
	alignas(struct nlmsghdr) char bytes[BATCH][MESSAGE_SIZE];
	struct sockaddr_nl senders[BATCH];
	struct mmsghdr messages[BATCH];
	struct iovec vectors[BATCH];

	for (size_t i = 0; i < BATCH; i++) {
		vectors[i] = (struct iovec){ bytes[i], sizeof(bytes[i]) };
		messages[i].msg_hdr = (struct msghdr){
			.msg_name = &senders[i],
			.msg_namelen = sizeof(senders[i]),
			.msg_iov = &vectors[i],
			.msg_iovlen = 1,
		};
	}

	int count = recvmmsg(log->watch.fd, messages, BATCH, 0, NULL);

	if (count > 0 && !log->queue)
		log->queue = xreallocarray(NULL, PACKET_QUEUE_MAX, sizeof(*log->queue));
	for (int i = 0; i < count; i++) {
		struct packet *packet = &log->queue[(log->first + log->len) % PACKET_QUEUE_MAX];

		if (senders[i].nl_pid == 0 &&
		    packet_log_parse(packet, bytes[i], messages[i].msg_len))
			log->len++;
	}
	return MAX(count, 0);
}

bool packet_log_fill(struct packet_log *log)
{
	size_t count = BATCH, total = 0;

	while (count == BATCH && log->len + BATCH <= PACKET_QUEUE_MAX && total < PACKET_QUEUE_MAX) {
		count = read_batch(log);
		total += count;
	}
	/* Only a full socket drops, so nothing was lost unless something was read. */
	if (total)
		log->lost += packet_log_count_lost(log);
	return count < BATCH;
}

bool packet_log_next(struct packet_log *log, struct packet *packet)
{
	if (!log->len)
		return false;
	*packet = log->queue[log->first];
	/* Starting over keeps a trickle of packets to the first page. */
	log->first = --log->len ? (log->first + 1) % PACKET_QUEUE_MAX : 0;
	return true;
}
