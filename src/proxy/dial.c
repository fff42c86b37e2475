#include "proxy/dial.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/tcp.h"

#define ADDRESSES_PER_FAMILY 4
/* How long an address has before the next one is tried beside it, as in RFC 8305. */
#define HEAD_START (250 * MILLISECOND)

struct dial_candidate {
	struct dial *dial;
	union tcp_address address;
	struct loop_watch watch;
};

struct dial {
	struct dialler *dialler;
	struct dial_target target;
	struct dial_result result;
	struct name_question question;
	struct init_request *request; /* for the socket of the candidate that was started last */
	struct dial_candidate candidates[2 * ADDRESSES_PER_FAMILY];
	size_t count, started, failed;
	struct loop_timer deadline, head_start;
};

static void stop_candidate(struct dial_candidate *candidate)
{
	loop_drop(candidate->dial->dialler->loop, &candidate->watch);
}

static void stop(struct dial *dial)
{
	resolver_cancel(&dial->question);
	init_request_drop(&dial->request);
	loop_timer_stop(dial->dialler->loop, &dial->deadline);
	loop_timer_stop(dial->dialler->loop, &dial->head_start);
	for (size_t i = 0; i < dial->count; i++)
		stop_candidate(&dial->candidates[i]);
}

/* Takes @cause. */
static void conclude(struct dial *dial, enum dial_state state, char *cause)
{
	stop(dial);
	dial->result.state = state;
	dial->result.cause = cause;
}

static void candidate_failed(struct dial_candidate *candidate, int code)
{
	struct dial *dial = candidate->dial;

	stop_candidate(candidate);
	dial->failed++;
	/* That one family has no route says little when the other was refused. */
	if (!dial->result.code || code == ECONNREFUSED)
		dial->result.code = code;
}

/* Owns @fd. If that is -1, errno says why. */
static void connect_candidate(struct dial_candidate *candidate, int fd)
{
	candidate->watch.fd = fd;
	if (fd < 0 || tcp_connect(fd, &candidate->address) < 0 ||
	    loop_watch(candidate->dial->dialler->loop, &candidate->watch, EPOLLOUT) < 0)
		candidate_failed(candidate, errno);
}

static void use_socket_from_jar(struct dial *dial)
{
	errno = dial->request->code;
	connect_candidate(&dial->candidates[dial->started - 1], fd_take(&dial->request->fd));
	init_request_drop(&dial->request);
}

static void socket_arrived(void *data);

static void start_candidate(struct dial *dial)
{
	struct dial_candidate *candidate = &dial->candidates[dial->started++];
	int family = candidate->address.any.sa_family;

	if (!dial->target.inside) {
		connect_candidate(candidate, tcp_socket(family));
		return;
	}
	/* A socket stays in the network that it was made in, whoever connects it. */
	dial->request = init_request_send(
		&dial->dialler->init,
		&(struct init_request){ socket_arrived, dial, DOOR_MAKE_SOCKET, family });
	if (dial->request->done)
		use_socket_from_jar(dial);
}

/* Sees to it that some candidate is under way, or that the dial has failed. */
static void proceed(struct dial *dial)
{
	while (dial->failed == dial->started && dial->started < dial->count)
		start_candidate(dial);
	if (dial->failed == dial->count)
		conclude(dial, dial->result.code == EMFILE ? DIAL_OVERLOADED : DIAL_FAILED,
			 xstrdup(strerror(dial->result.code)));
	else if (dial->started < dial->count && !dial->target.inside)
		loop_timer_start(dial->dialler->loop, &dial->head_start, HEAD_START);
}

/* The last act of every callback, since the owner may drop the dial. */
static void wake_if_concluded(struct dial *dial)
{
	if (dial->result.state != DIAL_PENDING)
		dial->target.wake(dial->target.data);
}

static void socket_arrived(void *data)
{
	use_socket_from_jar(data);
	proceed(data);
	wake_if_concluded(data);
}

static void head_start_over(void *data)
{
	struct dial *dial = data;

	if (dial->started < dial->count)
		start_candidate(dial);
	proceed(dial);
	wake_if_concluded(dial);
}

static void deadline_passed(void *data)
{
	struct dial *dial = data;

	conclude(dial, DIAL_TIMED_OUT,
		 xasprintf("%s within %d seconds", dial->count ? "no answer" : "no answer from DNS",
			   DIAL_SECONDS));
	wake_if_concluded(dial);
}

static void candidate_ready(void *data, uint32_t events)
{
	struct dial_candidate *candidate = data;
	struct dial *dial = candidate->dial;

	(void)events;
	if (tcp_connected(candidate->watch.fd, &candidate->address) < 0) {
		candidate_failed(candidate, errno);
		proceed(dial);
	} else {
		loop_watch(dial->dialler->loop, &candidate->watch, 0);
		dial->result.fd = fd_take(&candidate->watch.fd);
		conclude(dial, DIAL_CONNECTED, NULL);
	}
	wake_if_concluded(dial);
}

/* Adds @address if the rules let it. Else it goes to @forbidden. */
static void consider(struct dial *dial, union tcp_address address, struct host *forbidden)
{
	struct dial_candidate *candidate = &dial->candidates[dial->count];
	size_t of_family = 0;
	struct host host;

	host_from_address(&host, address.any.sa_family, tcp_bytes(&address));
	if (dial->target.rules && host_is_local(&host) &&
	    !host_patterns_allow(dial->target.rules, &host, dial->target.port)) {
		if (forbidden->family != AF_INET)
			*forbidden = host;
		return;
	}
	for (size_t i = 0; i < dial->count; i++)
		of_family += dial->candidates[i].address.any.sa_family == address.any.sa_family;
	if (of_family == ADDRESSES_PER_FAMILY)
		return;
	address.v4.sin_port = htons(dial->target.port);
	*candidate = (struct dial_candidate){ dial, address, { -1, candidate_ready, candidate } };
	dial->count++;
}

static void race(struct dial *dial, const struct host *forbidden)
{
	if (dial->count) {
		proceed(dial);
		return;
	}

	AUTO_FREE char *rule = host_format(forbidden->text, dial->target.port);

	conclude(dial, DIAL_FORBIDDEN,
		 xasprintf("the name stands for a local address; add --allow '%s' if that is meant",
			   rule));
}

static void name_answered(void *data, const struct addrinfo *addresses, const char *cause)
{
	struct host forbidden = { 0 };
	struct dial *dial = data;

	for (const struct addrinfo *at = addresses; at; at = at->ai_next) {
		union tcp_address address = { .v6 = { 0 } };

		if (at->ai_family != AF_INET && at->ai_family != AF_INET6)
			continue;
		memcpy(&address, at->ai_addr, at->ai_addrlen);
		consider(dial, address, &forbidden);
	}
	if (addresses)
		race(dial, &forbidden);
	else
		conclude(dial, DIAL_FAILED, xstrdup(cause));
	wake_if_concluded(dial);
}

struct dial *dial_start(struct dialler *dialler, const struct dial_target *target)
{
	struct dial *dial = xcalloc(1, sizeof(*dial));
	const struct host *host = target->host;
	struct host forbidden = { 0 };

	dial->dialler = dialler;
	dial->target = *target;
	dial->result.fd = -1;
	dial->question = (struct name_question){ name_answered, dial };
	dial->deadline = (struct loop_timer){ deadline_passed, dial };
	dial->head_start = (struct loop_timer){ head_start_over, dial };
	loop_timer_start(dialler->loop, &dial->deadline, DIAL_SECONDS * SECOND);

	if (host->family != AF_UNSPEC) {
		consider(dial, tcp_address(host->family, host->address, 0), &forbidden);
		race(dial, &forbidden);
	} else if (host_is_loopback(host)) {
		consider(dial, tcp_loopback(AF_INET, 0), &forbidden);
		consider(dial, tcp_loopback(AF_INET6, 0), &forbidden);
		race(dial, &forbidden);
	} else if (resolver_ask(&dialler->resolver, &dial->question, host->text) < 0) {
		conclude(dial, DIAL_OVERLOADED, xstrdup("too many names are being looked up"));
	}
	return dial;
}

struct dial_result *dial_result(struct dial *dial)
{
	return &dial->result;
}

void dial_drop(struct dial **dial)
{
	if (!*dial)
		return;
	stop(*dial);
	fd_close(&(*dial)->result.fd);
	free((*dial)->result.cause);
	free(TAKE(*dial));
}
