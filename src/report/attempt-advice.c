/* What to do about blocked attempts. */
#include "report/advice.h"

#include <sys/socket.h>

#include "base/text.h"

/* The host as a pattern that a shell takes as one word. */
static char *pattern_for(const struct attempt *attempt, int port)
{
	struct host asked;
	bool reverse = host_from_reverse(&asked, attempt->host);
	AUTO_FREE char *pattern = host_format(reverse ? asked.text : attempt->host, port);

	return text_shell_word(pattern);
}

static bool is_web_port(int port)
{
	return port == 80 || port == 443;
}

/* Clients of other services know nothing of proxies. */
static bool needs_forward(const struct attempt *attempt, const struct doors *doors)
{
	return attempt->protocol == PROTOCOL_TCP && attempt->port &&
	       (!is_web_port(attempt->port) ||
		host_patterns_ignore(&doors_forwards(doors)->names, attempt->host, 0));
}

static bool is_direct(const struct attempt *attempt)
{
	return attempt->protocol == PROTOCOL_DNS || attempt->protocol == PROTOCOL_TCP;
}

/*
 * A look-up has no port. But a forward to localhost may have it, and a name without a dot is that
 * of a service beside the job, whose clients seldom know of proxies.
 */
static char *forward_for_name(const char *name, const struct doors *doors)
{
	FOR_EACH(forward, doors_forwards(doors))
		if (streq(forward->host.text, name))
			return xasprintf("--forward %s:%u", name, forward->port);
	return strchr(name, '.') ? NULL : xasprintf("--forward %s:PORT", name);
}

/* The option that would let it through, or NULL: no door carries datagrams or questions. */
static char *door_for(const struct attempt *attempt, const struct doors *doors)
{
	char *forward;

	if (host_from_reverse(&(struct host){ 0 }, attempt->host))
		return NULL;
	if (needs_forward(attempt, doors)) {
		AUTO_FREE char *word = pattern_for(attempt, attempt->port);

		return xasprintf("--forward %s", word);
	}
	if (attempt->protocol == PROTOCOL_DNS && (forward = forward_for_name(attempt->host, doors)))
		return forward;
	if (!is_direct(attempt) && attempt->protocol != PROTOCOL_PROXY)
		return NULL;

	AUTO_FREE char *word = pattern_for(attempt, is_web_port(attempt->port) ? 0 : attempt->port);

	return xasprintf("--allow %s", word);
}

/* It failed only because it did not use the proxy, and @forward would serve it. */
static void advise_on_bypass(const struct attempt *attempt, const char *forward, struct strv *lines)
{
	const struct strv *programs = &attempt->programs;
	AUTO_FREE char *word = text_shell_word(forward);

	strv_printf(lines, "%s is allowed, but %s went around the proxy", attempt->host,
		    programs->len ? programs->items[programs->len - 1] : "the client");
	strv_printf(lines, "make it use HTTPS_PROXY, or pass --forward %s", word);
}

/* An example needs a host that a pattern can name, and that `allow` does not name already. */
static bool can_be_example(const struct attempt *attempt, const struct doors *doors)
{
	if (attempt->protocol == PROTOCOL_PROXY && doors_allow(doors, attempt->host, attempt->port))
		return false;
	return host_parse(&(struct host){ 0 }, attempt->host, strlen(attempt->host));
}

static char *advise_by_example(const struct attempt *example, const struct doors *doors,
			       bool several)
{
	AUTO_FREE char *door = door_for(example, doors);
	AUTO_FREE char *pattern = pattern_for(example, example->port);
	const char *all = several ? "them" : "it", *one = several ? "one" : "it";

	if (!door)
		return xasprintf("mock %s, or pass --ignore %s to tolerate %s", all, pattern, one);
	return xasprintf("mock %s, or pass %s to reach %s, --ignore %s to tolerate it", all, door,
			 one, pattern);
}

/* Where nobody is, so that a test can only have counted on silence. */
static bool is_reserved(const struct attempt *attempt)
{
	static const char *const ranges[] = {
		"192.0.2.0/24",	   "198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/5",
		"10.255.255.0/24", "2001:db8::/32",   "100::/64",
	};
	AUTO_HOST_PATTERNS struct host_patterns reserved = { 0 };
	AUTO_ERROR struct error error = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++)
		host_patterns_add(&reserved, ranges[i], &error);
	return host_patterns_ignore(&reserved, attempt->host, attempt->port);
}

static bool can_be_swallowed(const struct attempt *attempt)
{
	struct host host;

	return attempt->protocol != PROTOCOL_DNS && attempt->protocol != PROTOCOL_PROXY &&
	       host_parse(&host, attempt->host, strlen(attempt->host)) && host.family != AF_UNSPEC;
}

/* If the command passed, the refusal may have done no harm, or have made a test skip. */
static void advise_on_blackhole(const struct attempts *attempts, bool failed, struct strv *lines)
{
	FOR_EACH(attempt, attempts) {
		if (!attempt_offends(attempt))
			continue;

		AUTO_FREE char *word = pattern_for(attempt, 0);
		bool fits = can_be_swallowed(attempt) && (failed || is_reserved(attempt));

		if (fits)
			strv_printf(lines,
				    "if a test expects a timeout or no answer, pass --blackhole %s",
				    word);
		if (fits || !failed)
			return;
	}
}

void advice_on_attempts(const struct attempts *attempts, const struct doors *doors, bool several,
			bool failed, struct strv *lines)
{
	const struct attempt *example = NULL;
	bool bypassed = false;

	advise_on_blackhole(attempts, failed, lines);
	FOR_EACH(attempt, attempts) {
		if (!attempt_offends(attempt))
			continue;

		AUTO_FREE char *forward =
			attempt->protocol == PROTOCOL_TCP
				? doors_bypassed(doors, attempt->host, attempt->port)
				: NULL;

		if (forward && !bypassed)
			advise_on_bypass(attempt, forward, lines);
		bypassed = bypassed || forward;
		if (!forward && !example && can_be_example(attempt, doors))
			example = attempt;
	}
	if (example) {
		if (!bypassed && doors->proxy_port && is_direct(example) &&
		    !needs_forward(example, doors))
			strv_add(lines, "a client went around the proxy: --allow serves only those "
					"that use HTTPS_PROXY, and --forward any other");
		strv_take(lines, advise_by_example(example, doors, several));
	} else if (!bypassed) {
		strv_printf(lines, "mock %s, or pass --attempts warn to tolerate every attempt",
			    several ? "them" : "it");
	}
}

char *attempt_describe_test(const struct attempt *attempt)
{
	AUTO_FREE char *candidates = strv_join(&attempt->candidates, ", ");

	if (attempt->test || attempt->candidates.len)
		return xasprintf("in %s%s", attempt->test ?: "one of ", candidates);
	return attempt->gap ? xasprintf("no test is named: %s", blame_gap_describe(attempt->gap))
			    : NULL;
}
