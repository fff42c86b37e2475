/* The messages that the doorman exchanges with init and with the supervisor. */
#pragma once

#include "config/host.h"

enum door_message {
	/* From init. */
	DOOR_LISTENER, /* a listener; the value is its forward's index, or DOOR_PROXY */
	DOOR_ANSWER,   /* to the oldest errand: an errno value or 0, and perhaps a socket */
	DOOR_JAR_ENDED,
	/* To init. The first two are errands. */
	DOOR_MAKE_SOCKET, /* the value is the family */
	DOOR_REFUSED,	  /* a struct door_refusal */
	DOOR_NO_MORE,	  /* the answer to DOOR_JAR_ENDED */
	/* From the supervisor. */
	DOOR_FINISH, /* the value says whether it keeps a deadline; it then hangs up at that */
	/* To the supervisor. */
	DOOR_READY,
	DOOR_FAILED,	 /* a struct error */
	DOOR_DELIVERING, /* every second, after DOOR_FINISH */
	DOOR_CUT,	 /* it gave up on bytes that were still to be delivered */
	DOOR_TRAFFIC,	 /* each struct door_use; the value counts the connections not listed */
};

/* The doorman starts with the channel to the supervisor at this descriptor. */
#define PROXY_CHANNEL 3

#define DOOR_PROXY (-1)

struct door_refusal {
	char host[HOST_TEXT_MAX + 1];
	uint16_t port;
	uint16_t client_port;
};
