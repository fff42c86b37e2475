#include "proxy/http/reply.h"

#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "proxy/http/compose.h"

#define LINGER_SECONDS 5

/* Closing with bytes unread would reset the connection, and could cost the client our reply. */
static void linger(struct link *link)
{
	stream_discard(&link->up);
	if (link->late || stream_stopped(&link->up))
		link->step = NULL;
}

void reply_hang_up(struct link *link)
{
	link_close_server(link);
	shutdown(link->client.fd, SHUT_WR);
	stream_reset(&link->up, STREAM_READY);
	link_set_limit(link, LINGER_SECONDS * SECOND);
	link->step = linger;
}

static void send_reply(struct link *link)
{
	if (stream_copy(&link->down) == STREAM_DONE)
		reply_hang_up(link);
	else if (link->late || stream_stopped(&link->down))
		link_abort(link);
}

void reply_send(struct link *link, int status, const char *format, ...)
{
	AUTO_BUF struct buf message = { 0 };
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);

	compose_reply(&message, status, text, session_of(link)->now.bodiless);
	link_close_server(link);
	stream_reset(&link->up, STREAM_IDLE);
	stream_start(&link->down, &message, body_of_length(0));
	link->down.own_head = true;
	link_set_limit(link, LINGER_SECONDS * SECOND);
	link->step = send_reply;
}

void reply_failure(struct link *link, int status, const char *cause)
{
	AUTO_FREE char *target = host_format(session_of(link)->host.text, session_of(link)->port);

	if (link->use)
		counters_fail(link->use, cause);
	reply_send(link, status, "%s: %s", target, cause);
}

static void await_report(struct link *link)
{
	if (!link->request->done)
		return;
	init_request_drop(&link->request);
	link_set_limit(link, LINGER_SECONDS * SECOND);
	link->down.state = STREAM_READY;
	link->step = send_reply;
}

void reply_refusal(struct link *link, const char *cause)
{
	struct session *session = session_of(link);
	struct init_request request = { link_run, link, DOOR_REFUSED,
					.refusal = { .port = session->port,
						     .client_port = session->client_port } };
	AUTO_FREE char *rule = host_format(session->host.text, session->port);

	if (cause)
		reply_failure(link, 403, cause);
	else
		reply_send(link, 403, "%s is not allowed; pass --allow '%s' to reach it", rule,
			   rule);
	memcpy(request.refusal.host, session->host.text, sizeof(request.refusal.host));
	link->request = init_request_send(&link->links->dialler.init, &request);
	link_set_limit(link, 0);
	link->down.state = STREAM_IDLE;
	link->step = await_report;
}
