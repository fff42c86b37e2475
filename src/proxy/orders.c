/* Both ends are one program, so a struct travels as it is, and then what each pointer led to. */
#include "proxy/orders.h"

#include <errno.h>
#include <string.h>

#include "base/channel.h"
#include "base/fd.h"

struct transfer {
	int channel;
	bool sending;
	bool failed;
};

/* Passes the @size bytes that *@pointer leads to, unless that is NULL. */
static void pass_memory(struct transfer *transfer, void *pointer, size_t size)
{
	AUTO_MESSAGE struct message message = MESSAGE_INIT;
	void **memory = pointer;

	if (transfer->failed || !*memory)
		return;
	if (transfer->sending) {
		transfer->failed = channel_send_data(transfer->channel, 0, 0, *memory, size) < 0;
	} else {
		transfer->failed = channel_receive(transfer->channel, &message) < 0;
		*memory = TAKE(message.data);
	}
}

#define PASS_LIST(transfer, list) \
	pass_memory(transfer, &(list)->items, (list)->len * sizeof(*(list)->items))

static void pass_text(struct transfer *transfer, char **text)
{
	pass_memory(transfer, text, transfer->sending && *text ? strlen(*text) : 0);
}

static void pass_descriptor(struct transfer *transfer, int *fd)
{
	AUTO_MESSAGE struct message message = MESSAGE_INIT;

	if (transfer->failed)
		return;
	if (transfer->sending) {
		transfer->failed = channel_send_fd(transfer->channel, 0, 0, *fd) < 0;
	} else {
		transfer->failed = channel_receive(transfer->channel, &message) < 0;
		*fd = fd_take(&message.fd);
	}
}

static int pass_parts(struct transfer *transfer, struct door_orders *orders)
{
	struct doors *doors = &orders->doors;

	PASS_LIST(transfer, &doors->allow);
	PASS_LIST(transfer, &doors->forwards);
	PASS_LIST(transfer, &doors->publications);
	PASS_LIST(transfer, &doors->upstreams.direct);
	pass_text(transfer, &doors->upstreams.for_http.credentials);
	pass_text(transfer, &doors->upstreams.for_tunnels.credentials);
	pass_descriptor(transfer, &orders->init);
	pass_descriptor(transfer, &orders->files);
	PASS_LIST(transfer, &orders->ports);
	for (size_t i = 0; !transfer->failed && i < orders->ports.len; i++)
		pass_descriptor(transfer, &orders->ports.items[i].fd);
	return transfer->failed ? -1 : 0;
}

int door_orders_send(int channel, const struct door_orders *orders)
{
	struct door_orders copy = *orders;

	if (channel_send_data(channel, 0, 0, &copy, sizeof(copy)) < 0)
		return -1;
	return pass_parts(&(struct transfer){ channel, .sending = true }, &copy);
}

int door_orders_receive(int channel, struct door_orders *orders)
{
	AUTO_MESSAGE struct message message = MESSAGE_INIT;

	errno = EBADMSG;
	if (channel_receive(channel, &message) < 0 || message.len != sizeof(*orders))
		return -1;
	memcpy(orders, message.data, sizeof(*orders));
	return pass_parts(&(struct transfer){ channel }, orders);
}
