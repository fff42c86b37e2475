/* What the proxy asks of init, which answers in order. The proxy never waits for it. */
#pragma once

#include <sys/queue.h>

#include "proxy/messages.h"

struct init_request {
	void (*wake)(void *data); /* NULL once it was dropped */
	void *data;
	enum door_message type;
	int value;
	struct door_refusal refusal;

	bool done;
	int fd;	  /* the socket that was asked for, or -1 */
	int code; /* why there is none */
	STAILQ_ENTRY(init_request) queue;
};

struct init_requests {
	int channel; /* borrowed; -1 once init is gone */
	STAILQ_HEAD(, init_request) queue;
	struct init_request *unsent;
	unsigned int under_way;
};

void init_requests_init(struct init_requests *requests, int channel);

/* Queues a copy of @model, whose wake() is called when it is done, unless it is on return. */
struct init_request *init_request_send(struct init_requests *requests,
				       const struct init_request *model);

/* Lets go of *@request, done or not, unless it is NULL. */
void init_request_drop(struct init_request **request);

/* Takes in init's next answer, and owns @fd. */
void init_requests_answer(struct init_requests *requests, int fd, int code);

/* Fails every request, now and later, because init is gone. */
void init_requests_abandon(struct init_requests *requests);

bool init_requests_pending(const struct init_requests *requests);
