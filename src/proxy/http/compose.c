#include "proxy/http/compose.h"

#include <inttypes.h>

#include "base/text.h"

/* Fields for one connection only (RFC 9110, 7.6.1), and those that are written anew. */
static const char *const never_copied[] = {
	"Connection",
	"Content-Length",
	"Host",
	"Keep-Alive",
	"Proxy-Authenticate",
	"Proxy-Authentication-Info",
	"Proxy-Authorization",
	"Proxy-Connection",
	"TE",
	"Transfer-Encoding",
	"Upgrade",
};

static const struct {
	int status;
	const char *phrase;
} phrases[] = {
	{ 200, "OK" },
	{ 400, "Bad Request" },
	{ 403, "Forbidden" },
	{ 408, "Request Timeout" },
	{ 431, "Request Header Fields Too Large" },
	{ 501, "Not Implemented" },
	{ 502, "Bad Gateway" },
	{ 503, "Service Unavailable" },
	{ 504, "Gateway Timeout" },
	{ 505, "HTTP Version Not Supported" },
};

static void add_field(struct buf *out, const char *name, const char *value)
{
	buf_add_text(out, name);
	buf_add_text(out, ": ");
	buf_add_text(out, value);
	buf_add_text(out, "\r\n");
}

static bool is_copied(const struct http_head *head, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(never_copied); i++)
		if (strcasecmp(name, never_copied[i]) == 0)
			return false;
	return !http_lists(head, "Connection", name);
}

/* Ends a head with the fields of @head, but for the one called @except. */
static void add_fields(struct buf *out, const struct http_head *head, const char *except,
		       bool upgrade, bool last)
{
	for (size_t i = 0; i < head->len; i++) {
		const struct http_field *field = &head->items[i];

		if ((is_copied(head, field->name) && strcasecmp(field->name, except) != 0) ||
		    (upgrade && strcasecmp(field->name, "Upgrade") == 0))
			add_field(out, field->name, field->value);
	}
	if (head->body.state == BODY_CHUNK_START)
		add_field(out, "Transfer-Encoding", "chunked");
	else if (head->has_length)
		buf_printf(out, "Content-Length: %" PRIu64 "\r\n", head->length);
	if (upgrade || last)
		add_field(out, "Connection", upgrade ? "upgrade" : "close");
	buf_printf(out, "Via: 1.%d belljar\r\n\r\n", head->minor);
}

int64_t compose_hops_left(const struct http_request *request)
{
	const char *text = http_field(&request->head, "Max-Forwards");
	uint64_t hops;

	if (!text || !streq(request->method, "OPTIONS") || !text_to_number(text, INT64_MAX, &hops))
		return -1;
	return (int64_t)hops;
}

static void add_target(struct buf *out, const struct http_request *request, const char *authority,
		       bool chained)
{
	/* RFC 9112, 3.2.4. */
	bool server_wide = !*request->path && streq(request->method, "OPTIONS");

	if (chained)
		buf_printf(out, "http://%s", authority);
	if (server_wide)
		buf_add_text(out, chained ? "" : "*");
	else if (*request->path != '/')
		buf_add_char(out, '/');
	buf_add_text(out, request->path);
}

void compose_request(struct buf *out, const struct http_request *request,
		     const struct upstream *upstream)
{
	const struct http_head *head = &request->head;
	AUTO_FREE char *authority =
		host_format(request->authority.host.text, request->authority.port);
	int64_t hops = compose_hops_left(request);

	if (request->tunnel) {
		buf_printf(out, "CONNECT %s HTTP/1.1\r\n", authority);
	} else {
		buf_printf(out, "%s ", request->method);
		add_target(out, request, authority, upstream);
		/* Keeping HTTP/1.0 spares its client a chunked response. */
		buf_printf(out, " HTTP/1.%d\r\n", head->minor);
	}
	add_field(out, "Host", authority);
	if (upstream && upstream->credentials)
		buf_printf(out, "Proxy-Authorization: Basic %s\r\n", upstream->credentials);
	if (request->tunnel) {
		buf_printf(out, "Via: 1.%d belljar\r\n\r\n", head->minor);
		return;
	}
	if (hops > 0)
		buf_printf(out, "Max-Forwards: %" PRId64 "\r\n", hops - 1);
	add_fields(out, head, hops > 0 ? "Max-Forwards" : "", request->upgrade, head->last);
}

void compose_response(struct buf *out, const struct http_response *response, bool last)
{
	buf_printf(out, "HTTP/1.1 %d %s\r\n", response->status, response->reason);
	add_fields(out, &response->head, "", response->status == 101, last);
}

void compose_reply(struct buf *out, int status, const char *text, bool bodiless)
{
	AUTO_FREE char *body = xasprintf("belljar: %s\n", text);
	const char *phrase = "";

	for (size_t i = 0; i < ARRAY_SIZE(phrases); i++)
		if (phrases[i].status == status)
			phrase = phrases[i].phrase;
	buf_printf(out, "HTTP/1.1 %d %s\r\n", status, phrase);
	/* Few clients show the body of a failed CONNECT, but most can show its header. */
	add_field(out, "Belljar-Reason", text);
	add_field(out, "Content-Type", "text/plain");
	buf_printf(out, "Content-Length: %zu\r\nConnection: close\r\n\r\n%s", strlen(body),
		   bodiless ? "" : body);
}
