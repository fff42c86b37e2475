#include "proxy/init-requests.h"

#include <errno.h>

#include "base/channel.h"
#include "base/fd.h"

/* So few messages fit into the channel's buffer, and neither side ever blocks on sending. */
#define UNDER_WAY_MAX 32

void init_requests_init(struct init_requests *requests, int channel)
{
	*requests = (struct init_requests){ .channel = channel };
	STAILQ_INIT(&requests->queue);
}

/* A failure to send means that init is gone, which the reader of the channel finds out. */
static void send_more(struct init_requests *requests)
{
	while (requests->unsent && requests->under_way < UNDER_WAY_MAX) {
		struct init_request *request = requests->unsent;

		channel_send_data(requests->channel, request->type, request->value,
				  &request->refusal,
				  request->type == DOOR_REFUSED ? sizeof(request->refusal) : 0);
		requests->unsent = STAILQ_NEXT(request, queue);
		requests->under_way++;
	}
}

struct init_request *init_request_send(struct init_requests *requests,
				       const struct init_request *model)
{
	struct init_request *request = xcalloc(1, sizeof(*request));

	*request = *model;
	request->fd = -1;
	if (requests->channel < 0) {
		request->done = true;
		request->code = EPIPE;
		return request;
	}
	STAILQ_INSERT_TAIL(&requests->queue, request, queue);
	if (!requests->unsent)
		requests->unsent = request;
	send_more(requests);
	return request;
}

void init_request_drop(struct init_request **request)
{
	struct init_request *dropped = TAKE(*request);

	if (!dropped)
		return;
	dropped->wake = NULL;
	if (dropped->done) {
		fd_close(&dropped->fd);
		free(dropped);
	}
}

static void complete_oldest(struct init_requests *requests, int fd, int code)
{
	struct init_request *request = STAILQ_FIRST(&requests->queue);

	STAILQ_REMOVE_HEAD(&requests->queue, queue);
	request->done = true;
	request->fd = fd;
	request->code = code;
	if (request->wake)
		request->wake(request->data);
	else
		init_request_drop(&request);
}

void init_requests_answer(struct init_requests *requests, int fd, int code)
{
	if (!requests->under_way) {
		fd_close(&fd);
		return;
	}
	requests->under_way--;
	send_more(requests);
	complete_oldest(requests, fd, code);
}

void init_requests_abandon(struct init_requests *requests)
{
	requests->channel = -1;
	requests->unsent = NULL;
	requests->under_way = 0;
	while (init_requests_pending(requests))
		complete_oldest(requests, -1, EPIPE);
}

bool init_requests_pending(const struct init_requests *requests)
{
	return !STAILQ_EMPTY(&requests->queue);
}
