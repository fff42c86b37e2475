#include "plan/upstream.h"

#include <sys/socket.h>

#include "base/text.h"
#include "config/host-port.h"

/* In the order of their rank. */
static const char *const http_names[] = { "http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY",
					  NULL };
static const char *const tunnel_names[] = { "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY",
					    NULL };
static const char *const exempt_names[] = { "no_proxy", "NO_PROXY", NULL };

static char *base64(const char *bytes, size_t len)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	char *text = xcalloc(len / 3 + 2, 4), *out = text;

	for (size_t at = 0; at < len; at += 3) {
		uint32_t group = 0;

		for (size_t i = 0; i < 3; i++)
			group = group << 8 | (at + i < len ? (uint8_t)bytes[at + i] : 0);
		for (size_t i = 0; i < 4; i++)
			*out++ = (char)(at + i <= len ? digits[group >> (18 - 6 * i) & 63] : '=');
	}
	return text;
}

static char *encode_credentials(const char *user, size_t len)
{
	AUTO_FREE char *plain = xcalloc(len + 1, 1);
	size_t plain_len = percent_decode(plain, user, len);
	char *encoded;

	if (!memchr(user, ':', len))
		plain[plain_len++] = ':';
	encoded = base64(plain, plain_len);
	explicit_bzero(plain, plain_len);
	return encoded;
}

int upstream_parse(struct upstream *upstream, const char *url, struct error *error)
{
	struct authority authority;
	const char *host;

	if (strncasecmp(url, "http://", strlen("http://")) == 0)
		url += strlen("http://");
	else if (strstr(url, "://"))
		return error_set(error, 0, "belljar can chain only through an http:// proxy");

	/* A password with a bare "/" must not be taken for a host, and be sent to DNS. */
	host = strrchr(url, '@') ?: url;
	if (!authority_parse(&authority, url, strchrnul(host, '/') - url))
		return error_set(error, 0, "not the URL of a proxy");
	upstream->host = authority.host;
	upstream->port = authority.port ?: 80;
	if (authority.user_len)
		upstream->credentials = encode_credentials(url, authority.user_len);
	return 0;
}

/* The first of @names that has a value. */
static const char *first_set(const char *const *names, const char **value)
{
	for (; *names; names++) {
		*value = getenv(*names);
		if (*value && **value)
			return *names;
	}
	return NULL;
}

static int read_upstream(struct upstream *upstream, const char *const *names, struct error *error)
{
	const char *url, *name = first_set(names, &url);

	if (!name || upstream_parse(upstream, url, error) == 0)
		return 0;
	error_fill_context(error, "%s", name);
	return error_remedy(
		error, "set %s to http://[USER:PASSWORD@]HOST:PORT, or unset it to dial directly",
		name);
}

void upstreams_exempt(struct upstreams *upstreams, const char *list)
{
	AUTO_FREE char *copy = xstrdup(list);
	char *rest = copy;

	for (const char *entry; (entry = strsep(&rest, ", \t"));) {
		AUTO_ERROR struct error ignored = { 0 };
		struct host_pattern pattern;

		if (host_pattern_parse(&pattern, entry + (*entry == '.'), &ignored) < 0)
			continue;
		*LIST_ADD(&upstreams->direct) = pattern;
		/* Here a name stands for its subdomains too. */
		if (pattern.host.family == AF_UNSPEC && !pattern.subdomains) {
			pattern.subdomains = true;
			*LIST_ADD(&upstreams->direct) = pattern;
		}
	}
}

int upstreams_read(struct upstreams *upstreams, struct error *error)
{
	AUTO_STRV struct strv entries = { 0 };
	const char *list;

	if (first_set(exempt_names, &list)) {
		strv_split(&entries, list, ',');
		upstreams_exempt(upstreams, list);
	}
	FOR_EACH(entry, &entries)
		if (streq(text_trim(*entry), "*"))
			return 0;
	if (read_upstream(&upstreams->for_http, http_names, error) < 0)
		return -1;
	return read_upstream(&upstreams->for_tunnels, tunnel_names, error);
}

static void wipe(const struct upstream *upstream)
{
	if (upstream->credentials)
		explicit_bzero(upstream->credentials, strlen(upstream->credentials));
}

void upstreams_wipe(const struct upstreams *upstreams)
{
	wipe(&upstreams->for_http);
	wipe(&upstreams->for_tunnels);
}

void upstreams_clear(struct upstreams *upstreams)
{
	upstreams_wipe(upstreams);
	free(upstreams->for_http.credentials);
	free(upstreams->for_tunnels.credentials);
	host_patterns_clear(&upstreams->direct);
	*upstreams = (struct upstreams){ 0 };
}

static void describe(const struct upstream *upstream, const char *what, struct strv *lines)
{
	if (!upstream->port)
		return;

	AUTO_FREE char *where = host_format(upstream->host.text, upstream->port);

	strv_take(lines, xasprintf("%s go on through the caller's proxy at %s%s", what, where,
				   upstream->credentials ? ", with its password" : ""));
}

void upstreams_describe(const struct upstreams *upstreams, struct strv *lines)
{
	describe(&upstreams->for_http, "http:// requests", lines);
	describe(&upstreams->for_tunnels, "tunnels", lines);
}

const struct upstream *upstreams_choose(const struct upstreams *upstreams, const struct host *host,
					uint16_t port, bool tunnel)
{
	/* Some clients tunnel even their plain HTTP. */
	bool plain = !tunnel || (port == 80 && !upstreams->for_tunnels.port);
	const struct upstream *upstream = plain ? &upstreams->for_http : &upstreams->for_tunnels;

	/* To another machine, a local address would mean something else. */
	if (!upstream->port || host_is_loopback(host) || host_is_local(host) ||
	    host_patterns_ignore(&upstreams->direct, host->text, port))
		return NULL;
	return upstream;
}
