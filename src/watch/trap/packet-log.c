#include "watch/trap/packet-log.h"

#include <arpa/inet.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_log.h>
#include <sys/param.h>

#include "base/fd.h"
#include "base/netlink.h"
#include "watch/overflow.h"

#define BATCH 32
#define MESSAGE_SIZE 512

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

	int count = recvmmsg(log->fd, messages, BATCH, 0, NULL);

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
	/* Only a full socket drops, so there is news only if something was read. */
	if (total)
		log->lost += overflow_count(log->fd, &log->drops);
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
