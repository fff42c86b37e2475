#include "plan/doors.h"

#include <stdio.h>
#include <sys/socket.h>

#include "base/text.h"
#include "config/address.h"

/* Clients differ in which of these spellings they understand. */
#define OWN_HOSTS                                                                   \
	"localhost,127.0.0.1,::1,.localhost,0.0.0.0," JAR_HOSTNAME "," JAR_ADDRESS4 \
	"," JAR_ADDRESS6 ",127.0.0.0/8"
#define OWN_HOSTS_FOR_JAVA \
	"localhost|127.*|[::1]|*.localhost|0.0.0.0|" JAR_HOSTNAME "|[" JAR_ADDRESS6 "]"

/* In the order of their rank. */
static const char *const http_names[] = { "http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY",
					  NULL };
static const char *const tunnel_names[] = { "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY",
					    NULL };
static const char *const exempt_names[] = { "no_proxy", "NO_PROXY", NULL };

static char *encode_credentials(const char *user, size_t len)
{
	AUTO_FREE char *plain = xcalloc(len + 1, 1);
	size_t plain_len = percent_decode(plain, user, len);

	if (!memchr(user, ':', len))
		plain[plain_len++] = ':';
	return text_base64(plain, plain_len);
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

static int upstreams_read(struct upstreams *upstreams, struct error *error)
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

static void wipe_passwords(const struct upstreams *upstreams)
{
	char *both[] = { upstreams->for_http.credentials, upstreams->for_tunnels.credentials };

	for (size_t i = 0; i < ARRAY_SIZE(both); i++)
		if (both[i])
			explicit_bzero(both[i], strlen(both[i]));
}

void upstreams_clear(struct upstreams *upstreams)
{
	wipe_passwords(upstreams);
	free(upstreams->for_http.credentials);
	free(upstreams->for_tunnels.credentials);
	host_patterns_clear(&upstreams->direct);
	*upstreams = (struct upstreams){ 0 };
}

static void describe_upstream(const struct upstream *upstream, const char *what, struct strv *lines)
{
	if (!upstream->port)
		return;

	AUTO_FREE char *where = host_format(upstream->host.text, upstream->port);

	strv_printf(lines, "%s go on through the caller's proxy at %s%s", what, where,
		    upstream->credentials ? ", with its password" : "");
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

static int add_publication(struct doors *doors, const char *text, struct error *error)
{
	struct publication publication;

	if (publication_parse(&publication, text, error) < 0)
		return -1;
	if (forwards_hold_port(&doors->forwards, publication.jar_port)) {
		error_fill(error, 0,
			   "port %u of the jar is forwarded, so no server can listen on it",
			   publication.jar_port);
		return error_remedy(error, "give the forward another port: PORT:HOST:PORT");
	}
	FOR_EACH(older, &doors->publications) {
		if (older->host_port != publication.host_port)
			continue;
		if (older->jar_port == publication.jar_port)
			return 0;
		if (older->host_port) {
			error_fill(error, 0, "port %u of the host leads elsewhere already",
				   older->host_port);
			return error_remedy(error, "choose another, or any free one with 0:%u",
					    publication.jar_port);
		}
	}
	if (!doors->shares_loopback || publication.host_port != publication.jar_port)
		*LIST_ADD(&doors->publications) = publication;
	return 0;
}

bool doors_publish(const struct doors *doors, uint16_t jar_port)
{
	FOR_EACH(publication, &doors->publications)
		if (publication->jar_port == jar_port)
			return true;
	return false;
}

static void point_clients_at_proxy(struct env *env, const struct doors *doors)
{
	static const char *const names[] = { "http_proxy",  "HTTP_PROXY", "https_proxy",
					     "HTTPS_PROXY", "all_proxy",  "ALL_PROXY" };
	static const char why[] = "for the proxy of `allow`";
	const char *address = doors->proxy_address;
	unsigned int port = doors->proxy_port;
	AUTO_FREE char *url = xasprintf("http://%s:%u", address, port);
	AUTO_FREE char *java = xasprintf("-Dhttp.proxyHost=%s -Dhttp.proxyPort=%u "
					 "-Dhttps.proxyHost=%s -Dhttps.proxyPort=%u "
					 "-Dhttp.nonProxyHosts=" OWN_HOSTS_FOR_JAVA,
					 address, port, address, port);

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		env_set(env, names[i], url, why);
	env_set(env, "no_proxy", OWN_HOSTS, why);
	env_set(env, "NO_PROXY", OWN_HOSTS, why);
	env_set(env, "NODE_USE_ENV_PROXY", "1", why);
	env_set(env, "JAVA_TOOL_OPTIONS", java, why);
}

/* Jars that share a loopback each need a proxy of their own, and it has millions of addresses. */
static void choose_proxy_address(struct doors *doors)
{
	if (!doors->shares_loopback || machine_choose_loopback(doors->proxy_address) < 0)
		snprintf(doors->proxy_address, sizeof(doors->proxy_address), "127.0.0.1");
}

int doors_plan(struct doors *doors, const struct settings *settings, struct env *env,
	       struct error *error)
{
	FOR_EACH(value, &settings->allow)
		if (host_patterns_add(&doors->allow, value->text, error) < 0)
			return value_blame(value, "allow", error);
	FOR_EACH(value, &settings->forward)
		if (forwards_add(&doors->forwards, value->text, error) < 0)
			return value_blame(value, "forward", error);
	FOR_EACH(value, &settings->publish)
		if (add_publication(doors, value->text, error) < 0)
			return value_blame(value, "publish", error);
	if (doors->shares_loopback) {
		doors->direct = doors->forwards;
		doors->forwards = (struct forwards){ 0 };
	}
	if (!doors->allow.len)
		return 0;

	choose_proxy_address(doors);
	doors->proxy_port = PROXY_PORT;
	while (doors_publish(doors, doors->proxy_port) ||
	       forwards_hold_port(&doors->forwards, doors->proxy_port))
		doors->proxy_port--;
	point_clients_at_proxy(env, doors);
	return upstreams_read(&doors->upstreams, error);
}

void doors_mend_env(const struct doors *doors, struct env *env)
{
	AUTO(env_clear) struct env ours = { 0 };

	if (doors->proxy_port)
		point_clients_at_proxy(&ours, doors);
	FOR_EACH(variable, &ours) {
		const char *now = env_get(env, variable->name), *outside = getenv(variable->name);

		if (!now || streq(now, variable->value))
			continue;
		if (streq(variable->name, "JAVA_TOOL_OPTIONS")) {
			AUTO_FREE char *both = xasprintf("%s %s", now, variable->value);

			env_set(env, variable->name, both, variable->why);
		} else if (outside && streq(now, outside)) {
			env_set(env, variable->name, variable->value, variable->why);
		}
	}
}

void doors_clear(struct doors *doors)
{
	host_patterns_clear(&doors->allow);
	forwards_clear(&doors->forwards);
	forwards_clear(&doors->direct);
	free(doors->publications.items);
	upstreams_clear(&doors->upstreams);
	free(doors->kept_name);
	*doors = (struct doors){ 0 };
}

const struct forwards *doors_forwards(const struct doors *doors)
{
	return doors->shares_loopback ? &doors->direct : &doors->forwards;
}

bool doors_any(const struct doors *doors)
{
	return doors->allow.len || doors->forwards.len || doors->publications.len;
}

void doors_describe(const struct doors *doors, struct strv *lines)
{
	FOR_EACH(pattern, &doors->allow) {
		AUTO_FREE char *text = host_pattern_format(pattern);

		strv_printf(lines, "allow %s%s, through the proxy at %s:%u", text,
			    pattern->port ? "" : " on ports 80 and 443", doors->proxy_address,
			    doors->proxy_port);
	}
	describe_upstream(&doors->upstreams.for_http, "http:// requests", lines);
	describe_upstream(&doors->upstreams.for_tunnels, "tunnels", lines);
	forwards_describe(&doors->forwards, lines);
	forwards_describe(&doors->direct, lines);
	FOR_EACH(publication, &doors->publications) {
		AUTO_FREE char *where = host_format("127.0.0.1", publication->host_port);

		strv_printf(lines, "publish port %u at %s%s outside", publication->jar_port,
			    publication->host_port ? "" : "a free port of ", where);
	}
}

void doors_forget_secrets(const struct doors *doors)
{
	wipe_passwords(&doors->upstreams);
}

bool host_find_in_jar(const struct host *host, struct host *inside)
{
	/* clang-format off */
	static const struct {
		const char *name, *address;
	} aliases[] = {
		{ "0.0.0.0", "127.0.0.1" },
		{ "::", "::1" },
		{ JAR_HOSTNAME, JAR_ADDRESS4 },
		{ JAR_ADDRESS6, JAR_ADDRESS6 },
		{ "localhost.localdomain", "localhost" },
		{ "localhost4", "127.0.0.1" },
		{ "localhost4.localdomain4", "127.0.0.1" },
		{ "localhost6", "::1" },
		{ "localhost6.localdomain6", "::1" },
		{ "ip6-localhost", "::1" },
		{ "ip6-loopback", "::1" },
	};
	/* clang-format on */
	const char *address = host_is_loopback(host) ? host->text : NULL;

	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
		if (streq(host->text, aliases[i].name))
			address = aliases[i].address;
	return address && host_parse(inside, address, strlen(address));
}

void doors_keep_name(struct doors *doors, const char *name)
{
	FOR_EACH(forwarded, &doors->forwards.names)
		if (streq(forwarded->host.text, name))
			return;
	if (*name)
		doors->kept_name = xstrdup(name);
}

bool doors_find_in_jar(const struct doors *doors, const struct host *host, struct host *inside)
{
	if (doors->kept_name && streq(host->text, doors->kept_name))
		return host_parse(inside, JAR_ADDRESS4, strlen(JAR_ADDRESS4));
	return host_find_in_jar(host, inside);
}

bool doors_keep_closed(const struct doors *doors, const struct host *inside, uint16_t port)
{
	return doors->shares_loopback &&
	       (port == DNS_PORT || streq(inside->text, DOCKERS_RESOLVER));
}

bool doors_allow(const struct doors *doors, const char *host, int port)
{
	struct host parsed;

	return port > 0 && host_parse(&parsed, host, strlen(host)) &&
	       host_patterns_allow(&doors->allow, &parsed, port);
}

char *doors_bypassed(const struct doors *doors, const char *host, int port)
{
	struct host parsed;

	if (!doors_allow(doors, host, port) || !host_parse(&parsed, host, strlen(host)))
		return NULL;
	return host_format(parsed.text, port);
}
