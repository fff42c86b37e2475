/* What the doorman asks of init, which answers in order. The doorman never waits for it. */
#pragma once

#include <sys/queue.h>

#include "proxy/messages.h"

struct errand {
	bool done;
	int fd;	  /* the socket that was asked for, or -1 */
	int code; /* why there is none */

	enum door_message type;
	int value;
	struct door_refusal refusal;
	void (*wake)(void *data); /* NULL once it was dropped */
	void *data;
	STAILQ_ENTRY(errand) queue;
};

struct errands {
	int channel; /* borrowed; -1 once init is gone */
	STAILQ_HEAD(, errand) queue;
	struct errand *unsent;
	unsigned int under_way;
};

void errands_init(struct errands *errands, int channel);

/* Each calls @wake when the errand is done, unless it is done already on return. */
struct errand *errand_make_socket(struct errands *errands, int family, void (*wake)(void *data),
				  void *data);
struct errand *errand_report(struct errands *errands, const struct door_refusal *refusal,
			     void (*wake)(void *data), void *data);

/* Lets go of *@errand, done or not, unless it is NULL. */
void errand_drop(struct errand **errand);

/* Takes in init's next answer, and owns @fd. */
void errands_answer(struct errands *errands, int fd, int code);

/* Fails every errand, now and later, because init is gone. */
void errands_abandon(struct errands *errands);

bool errands_pending(const struct errands *errands);
