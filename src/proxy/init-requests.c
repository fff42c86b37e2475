#include "proxy/init-requests.h"

#include <errno.h>

#include "base/channel.h"
#include "base/fd.h"

/* So few messages fit into the channel's buffer, and neither side ever blocks on sending. */
#define UNDER_WAY_MAX 32

void errands_init(struct errands *errands, int channel)
{
	*errands = (struct errands){ .channel = channel };
	STAILQ_INIT(&errands->queue);
}

/* A failure to send means that init is gone, which the reader of the channel finds out. */
static void send_more(struct errands *errands)
{
	while (errands->unsent && errands->under_way < UNDER_WAY_MAX) {
		struct errand *errand = errands->unsent;

		channel_send_data(errands->channel, errand->type, errand->value, &errand->refusal,
				  errand->type == DOOR_REFUSED ? sizeof(errand->refusal) : 0);
		errands->unsent = STAILQ_NEXT(errand, queue);
		errands->under_way++;
	}
}

static struct errand *add(struct errands *errands, const struct errand *model)
{
	struct errand *errand = xcalloc(1, sizeof(*errand));

	*errand = *model;
	errand->fd = -1;
	if (errands->channel < 0) {
		errand->done = true;
		errand->code = EPIPE;
		return errand;
	}
	STAILQ_INSERT_TAIL(&errands->queue, errand, queue);
	if (!errands->unsent)
		errands->unsent = errand;
	send_more(errands);
	return errand;
}

struct errand *errand_make_socket(struct errands *errands, int family, void (*wake)(void *data),
				  void *data)
{
	struct errand model = {
		.type = DOOR_MAKE_SOCKET, .value = family, .wake = wake, .data = data
	};

	return add(errands, &model);
}

struct errand *errand_report(struct errands *errands, const struct door_refusal *refusal,
			     void (*wake)(void *data), void *data)
{
	struct errand model = {
		.type = DOOR_REFUSED, .refusal = *refusal, .wake = wake, .data = data
	};

	return add(errands, &model);
}

void errand_drop(struct errand **errand)
{
	struct errand *dropped = TAKE(*errand);

	if (!dropped)
		return;
	dropped->wake = NULL;
	if (dropped->done) {
		fd_close(&dropped->fd);
		free(dropped);
	}
}

static void complete_oldest(struct errands *errands, int fd, int code)
{
	struct errand *errand = STAILQ_FIRST(&errands->queue);

	STAILQ_REMOVE_HEAD(&errands->queue, queue);
	errand->done = true;
	errand->fd = fd;
	errand->code = code;
	if (errand->wake)
		errand->wake(errand->data);
	else
		errand_drop(&errand);
}

void errands_answer(struct errands *errands, int fd, int code)
{
	if (!errands->under_way) {
		fd_close(&fd);
		return;
	}
	errands->under_way--;
	send_more(errands);
	complete_oldest(errands, fd, code);
}

void errands_abandon(struct errands *errands)
{
	errands->channel = -1;
	errands->unsent = NULL;
	errands->under_way = 0;
	while (errands_pending(errands))
		complete_oldest(errands, -1, EPIPE);
}

bool errands_pending(const struct errands *errands)
{
	return !STAILQ_EMPTY(&errands->queue);
}
