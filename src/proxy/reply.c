#include "proxy/reply.h"

#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "proxy/compose.h"

#define LINGER_SECONDS 5

/* Closing with bytes unread would reset the connection, and could cost the client our reply. */
static void linger(struct link *link)
{
	lane_discard(&link->up);
	if (link->late || lane_stopped(&link->up))
		link->step = NULL;
}

void reply_hang_up(struct link *link)
{
	link_close_server(link);
	shutdown(link->client.fd, SHUT_WR);
	lane_reset(&link->up, LANE_READY);
	link_set_limit(link, LINGER_SECONDS * SECOND);
	link->step = linger;
}

static void send_reply(struct link *link)
{
	if (lane_pump(&link->down) == LANE_DONE)
		reply_hang_up(link);
	else if (link->late || lane_stopped(&link->down))
		link_abort(link);
}

void reply_send(struct link *link, int status, const char *format, ...)
{
	AUTO_BUF struct buf message = { 0 };
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);

	compose_reply(&message, status, text, proxy_of(link)->now.bodiless);
	link_close_server(link);
	lane_reset(&link->up, LANE_IDLE);
	lane_start(&link->down, &message, body_of_length(0));
	link->down.own_head = true;
	link_set_limit(link, LINGER_SECONDS * SECOND);
	link->step = send_reply;
}

void reply_failure(struct link *link, int status, const char *cause)
{
	AUTO_FREE char *target = host_format(proxy_of(link)->host.text, proxy_of(link)->port);

	if (link->use)
		meter_fail(link->use, cause);
	reply_send(link, status, "%s: %s", target, cause);
}

static void await_report(struct link *link)
{
	if (!link->errand->done)
		return;
	errand_drop(&link->errand);
	link_set_limit(link, LINGER_SECONDS * SECOND);
	link->down.state = LANE_READY;
	link->step = send_reply;
}

void reply_refusal(struct link *link, const char *cause)
{
	struct proxy *proxy = proxy_of(link);
	struct door_refusal refusal = { .port = proxy->port, .client_port = proxy->client_port };
	AUTO_FREE char *rule = host_format(proxy->host.text, proxy->port);

	if (cause)
		reply_failure(link, 403, cause);
	else
		reply_send(link, 403, "%s is not allowed; pass --allow '%s' to reach it", rule,
			   rule);
	memcpy(refusal.host, proxy->host.text, sizeof(refusal.host));
	link->errand = errand_report(&link->links->dialler.errands, &refusal, link_run, link);
	link_set_limit(link, 0);
	link->down.state = LANE_IDLE;
	link->step = await_report;
}
