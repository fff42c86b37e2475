/*
 * The steps of a client's link, which this file defines from the last to the first:
 *
 *   await_request -> await_server -> await_response -> relay_response -> await_request ...
 *                          |               +-> a tunnel, after a chained CONNECT or an upgrade
 *                          +-> a tunnel, after CONNECT
 *
 * Any of them may end the link with a reply of the proxy's own instead.
 */
#include "proxy/http/session.h"

#include <sys/socket.h>

#include "base/clock.h"
#include "base/text.h"
#include "proxy/forwarder.h"
#include "proxy/http/compose.h"
#include "proxy/http/reply.h"

#define HEAD_SECONDS 15	 /* for the head of a request */
#define IDLE_SECONDS 120 /* between two requests */
/* For the company proxy's answer to CONNECT. An outer belljar gives its own 504 sooner. */
#define CHAIN_SECONDS (2 * DIAL_SECONDS)

static void await_request(struct link *link);
static void await_response(struct link *link);

/*
 * Keeps the request going while its response is awaited or relayed. Once it is sent, the client's
 * going away is passed on, so that a server that never answers holds no link for ever.
 */
static bool push_request(struct link *link)
{
	struct http_exchange *now = &session_of(link)->now;
	struct stream *up = &link->up;

	if (!now->request_sent && stream_copy(up) == STREAM_DONE) {
		now->request_sent = true;
		up->state = now->tunnel ? STREAM_IDLE : STREAM_READING;
	}
	if (now->request_sent)
		stream_peek(up);
	if (up->state == STREAM_ENDED) {
		shutdown(link->server.fd, SHUT_WR);
		now->last = true;
		up->state = STREAM_IDLE;
	}
	return up->state != STREAM_SOURCE_FAILED && up->state != STREAM_MALFORMED;
}

static void expect_request(struct link *link)
{
	struct session *session = session_of(link);

	if (session->now.server_last)
		link_close_server(link);
	session->now = (struct http_exchange){ 0 };
	session->idle = true;
	stream_reset(&link->up, STREAM_READING);
	stream_reset(&link->down, STREAM_READING);
	link_set_limit(link, IDLE_SECONDS * SECOND);
	link->step = await_request;
}

static void relay_response(struct link *link)
{
	struct stream *down = &link->down;

	if (!push_request(link)) {
		link_abort(link);
		return;
	}
	stream_copy(down);
	if (down->state == STREAM_DONE && !session_of(link)->now.last)
		expect_request(link);
	else if (down->state == STREAM_DONE || down->state == STREAM_ENDED)
		reply_hang_up(link); /* if the body is cut short, its framing shows that */
	else if (stream_stopped(down))
		link_abort(link);
}

static void relay_interim(struct link *link)
{
	bool client_is_there = push_request(link);

	if (stream_copy(&link->down) == STREAM_DONE && client_is_there) {
		stream_reset(&link->down, STREAM_READING);
		link->step = await_response;
	} else if (!client_is_there || stream_stopped(&link->down)) {
		link_abort(link);
	}
}

static void open_tunnel(struct link *link)
{
	AUTO_BUF struct buf established = { 0 };

	buf_add_text(&established, "HTTP/1.1 200 Connection established\r\n\r\n");
	link_begin_tunnel(link, &established);
	link->down.own_head = true;
}

/* The company proxy's own page stays out of the jar: it may quote our request and its password. */
static void take_chain_refusal(struct link *link, int status)
{
	AUTO_FREE char *cause =
		xasprintf("the caller's proxy answered %d%s", status,
			  status == 407 ? "; put USER:PASSWORD@ in the proxy variables" : "");

	reply_failure(link, status == 403 || status == 504 ? status : 502, cause);
}

static void pass_response(struct link *link, const struct http_response *response)
{
	struct http_exchange *now = &session_of(link)->now;
	bool final = response->status >= 200;
	AUTO_BUF struct buf head = { 0 };

	if (final) {
		now->server_last = response->head.last;
		now->last |= !now->request_sent || response->head.body.state == BODY_ENDLESS;
	}
	if (final || !(now->old_client || now->tunnel))
		compose_response(&head, response, final && now->last);
	if (response->status == 101) {
		link_begin_tunnel(link, &head);
		return;
	}
	stream_start(&link->down, &head, response->head.body);
	link->step = final ? relay_response : relay_interim;
}

static void take_response(struct link *link)
{
	struct session *session = session_of(link);
	struct http_exchange *now = &session->now;
	struct http_response response;
	struct http_fault fault = http_parse_response(
		&response, link->down.head.data, link->down.head.len, now->bodiless || now->tunnel);

	now->reused = false;
	if (fault.status)
		reply_failure(link, 502, fault.reason);
	else if (now->tunnel && response.status / 100 == 2)
		open_tunnel(link);
	else if ((now->tunnel && response.status > 200) ||
		 (session->upstream && response.status == 407))
		take_chain_refusal(link, response.status);
	else if (response.status == 101 && !(now->upgrade && now->request_sent))
		reply_failure(link, 502, "the server switched protocols unasked");
	else if (now->old_client && response.head.body.state == BODY_CHUNK_START)
		reply_failure(link, 502, "the server sent chunks to an HTTP/1.0 client");
	else
		pass_response(link, &response);
}

static void await_response(struct link *link)
{
	struct stream *down = &link->down;

	if (!push_request(link)) {
		reply_send(link, 400, "the body of the request is malformed");
		return;
	}
	stream_gather(down);
	if (down->state == STREAM_DONE)
		take_response(link);
	else if (down->state == STREAM_MALFORMED)
		reply_failure(link, 502, "the header of the response is longer than 64 KiB");
	else if (stream_stopped(down) && session_of(link)->now.reused && !down->head.len)
		/* It closed as we asked; only the client knows if it may retry. */
		reply_hang_up(link);
	else if (stream_stopped(down))
		reply_failure(link, 502, "the connection ended before there was a response");
	else if (link->late)
		reply_failure(link, 504, "the caller's proxy did not answer");
}

static void begin_exchange(struct link *link)
{
	struct session *session = session_of(link);

	if (session->now.tunnel && !session->upstream) {
		open_tunnel(link);
		return;
	}
	link->up.state = STREAM_READY;
	stream_reset(&link->down, STREAM_READING);
	link_set_limit(link, session->now.tunnel ? CHAIN_SECONDS * SECOND : 0);
	link->step = await_response;
}

static void take_dial_failure(struct link *link, const struct dial_result *result)
{
	const struct session *session = session_of(link);
	AUTO_FREE char *cause = xasprintf(
		"%s%s%s", session->upstream ? "cannot reach the caller's proxy: " : "",
		result->cause,
		session->own ? " in the jar; a service of the host's needs --forward" : "");

	if (result->state == DIAL_FORBIDDEN)
		reply_refusal(link, cause);
	else if (result->state == DIAL_OVERLOADED)
		reply_failure(link, 503, cause);
	else
		reply_failure(link, result->state == DIAL_TIMED_OUT ? 504 : 502, cause);
}

static void await_server(struct link *link)
{
	const struct dial_result *result = link_dialled(link);

	if (result->state == DIAL_PENDING)
		return;
	if (result->state == DIAL_CONNECTED)
		begin_exchange(link);
	else
		take_dial_failure(link, result);
	dial_drop(&link->dial);
}

static void dial_server(struct link *link)
{
	struct session *session = session_of(link);
	const struct upstream *upstream = session->upstream;
	struct dial_target target = { &session->host, session->port };

	if (session->own)
		target = (struct dial_target){ &session->inside, session->port, .inside = true };
	else if (upstream)
		target = (struct dial_target){ &upstream->host, upstream->port };
	else if (!session->forwarded)
		target.rules = &link->links->doors->allow;
	link_dial(link, target);
	link->step = await_server;
}

static void send_on(struct link *link, const struct http_request *request)
{
	struct session *session = session_of(link);
	AUTO_BUF struct buf head = { 0 };

	if (!request->tunnel || session->upstream)
		compose_request(&head, request, session->upstream);
	stream_start(&link->up, &head, request->head.body);
	link->up.state = link->down.state = STREAM_IDLE;
	link_set_limit(link, 0);
	if (session->now.reused)
		begin_exchange(link);
	else
		dial_server(link);
}

/* Takes the request's host as the link's, and returns whether it may be dialled. */
static bool route(struct link *link, const struct http_request *request)
{
	struct session *session = session_of(link);
	const struct doors *doors = link->links->doors;
	const struct host *host = &request->authority.host;
	bool allowed = host_patterns_allow(&doors->allow, host, request->port);
	const struct forward *forward = forwards_find(doors_forwards(doors), host, request->port);

	session->now.reused = link->server.fd >= 0 && !request->tunnel &&
			      session->port == request->port &&
			      streq(session->host.text, host->text);
	session->host = *host;
	session->port = request->port;
	/* A client that obeys the proxy variables brings a forwarded host here too. */
	session->forwarded = forward && forward->kind == FORWARD_HOST;
	if (session->forwarded) {
		session->host = forward->host;
		session->own = false;
		session->upstream = NULL;
		link->use = forwarder_entry(link->links, forward, session->port);
		return true;
	}
	/* No spelling of NO_PROXY keeps every client away from us: urllib brings [::1] here. */
	session->own = !allowed && doors_find_in_jar(doors, host, &session->inside) &&
		       !doors_keep_closed(doors, &session->inside, session->port);
	session->upstream = session->own ? NULL
					 : upstreams_choose(&doors->upstreams, host, session->port,
							    request->tunnel);
	link->use = allowed ? counters_entry(&link->links->counters, DOOR_ALLOW, host->text,
					     session->port, 0)
			    : NULL;
	return allowed || session->own;
}

static void take_request(struct link *link)
{
	struct http_request request;
	struct http_fault fault =
		http_parse_request(&request, link->up.head.data, link->up.head.len);

	session_of(link)->now = (struct http_exchange){
		.tunnel = request.tunnel,
		.upgrade = request.upgrade,
		.bodiless = streq(request.method, "HEAD"),
		.old_client = request.head.minor == 0,
		.last = request.head.last,
	};
	/* Whatever else is wrong with it, a request for another host is an attempt. */
	if (request.has_target && !route(link, &request))
		reply_refusal(link, NULL);
	else if (fault.status)
		reply_send(link, fault.status, "%s", fault.reason);
	else if (strcasecmp(request.method, "TRACE") == 0)
		reply_send(link, 501,
			   "TRACE is not passed on, since its echo could hold a password");
	else if (compose_hops_left(&request) == 0)
		reply_send(link, 200, "Max-Forwards ends this request at the proxy");
	else
		send_on(link, &request);
}

static void await_request(struct link *link)
{
	struct session *session = session_of(link);
	struct stream *up = &link->up;

	/* Between requests, a server has nothing to say but goodbye. */
	if (link->down.state == STREAM_READY) {
		link_close_server(link);
		link->down.state = STREAM_IDLE;
	}
	stream_gather(up);
	if (session->idle && up->head.len > strlen("\r\n")) {
		session->idle = false;
		link_set_limit(link, HEAD_SECONDS * SECOND);
	}
	if (up->state == STREAM_DONE)
		take_request(link);
	else if (up->state == STREAM_MALFORMED)
		reply_send(link, 431, "the header of the request is longer than 64 KiB");
	else if (up->head.len && !http_may_start_request(up->head.data[0]))
		reply_send(link, 400, "this is not HTTP; the proxy's own URL starts with http://");
	else if (stream_stopped(up) || (link->late && session->idle))
		link->step = NULL;
	else if (link->late)
		reply_send(link, 408, "no whole request came within %d seconds", HEAD_SECONDS);
}

void session_serve(struct links *links, int client, uint16_t client_port)
{
	struct link *link = link_open(links, client, sizeof(struct session));

	session_of(link)->client_port = client_port;
	link->up.state = STREAM_READY;
	link_set_limit(link, HEAD_SECONDS * SECOND);
	link->step = await_request;
	link_run(link);
}

void session_refuse(int client, const char *cause)
{
	AUTO_BUF struct buf message = { 0 };

	compose_reply(&message, 503, cause, false);
	send(client, message.data, message.len, MSG_NOSIGNAL);
}
