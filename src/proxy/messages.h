/* What the proxy exchanges with init and with the supervisor. */
#pragma once

#include "base/tcp.h"
#include "outcome/traffic.h"
#include "plan/caller.h"
#include "plan/doors.h"

/* The proxy's whole command line. */
#define PROXY_NAME "belljar-doors"

/* It starts with the channel to the supervisor at this descriptor. */
#define PROXY_CHANNEL 3

enum door_message {
	/* From init. */
	DOOR_LISTENER, /* a listener; the value is DOOR_ALLOW or DOOR_FORWARD */
	DOOR_KNOCKS,   /* the socket on which they come */
	DOOR_ANSWER,   /* to the oldest request: an errno value or 0, and perhaps a socket */
	DOOR_JAR_ENDED,
	/* To init. The first two are requests. */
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

/* See jar/init/knocks.h. The proxy sends it back, and never reads the packet. */
struct door_knock {
	union tcp_address from, to;
	bool admitted;
	uint16_t len;
	uint8_t syn[160];
};

struct door_refusal {
	char host[HOST_TEXT_MAX + 1];
	uint16_t port;
	uint16_t client_port;
};

/*
 * All that the proxy learns of a run. Both ends are one program, so the struct travels as it is,
 * with `init`. Further messages bring `files`; what each of PROXY_CONFIG_PARTS points to; and each
 * of `published`, with its port as the value.
 */
struct proxy_config {
	struct caller caller;
	pid_t supervisor;
	struct doors doors;
	int init;  /* the channel to it */
	int files; /* the supervisor answers each byte with a message for each of lookup_files */
	struct published_port {
		int fd;
		uint16_t port;
	} * published; /* one for each publication, bound on the host */
};

/* clang-format off */
#define PROXY_CONFIG_PARTS(doors, LIST, TEXT) \
	LIST((doors)->allow), LIST((doors)->forwards), LIST((doors)->direct), LIST((doors)->forwards.names), \
	LIST((doors)->publications), LIST((doors)->upstreams.direct), TEXT((doors)->kept_name), \
	TEXT((doors)->upstreams.for_http.credentials), TEXT((doors)->upstreams.for_tunnels.credentials)
/* clang-format on */

/* What getaddrinfo() reads. Each comes as a descriptor, or as the errno of its open(). */
static const char *const lookup_files[] = {
	"/etc/nsswitch.conf", "/etc/resolv.conf", "/etc/hosts",
	"/etc/host.conf",     "/etc/gai.conf",	  "/etc/mdns.allow",
};

#define LOOKUP_FILE_MAX (64 << 20)
