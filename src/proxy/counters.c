#include "proxy/counters.h"

#include <stdio.h>

#include "base/text.h"

void counters_open(struct counters *counters, size_t doors)
{
	*counters = (struct counters){ .capacity = doors + COUNTERS_HOSTS_MAX };
	counters->traffic.items = xcalloc(counters->capacity, sizeof(struct door_use));
}

struct door_use *counters_entry(struct counters *counters, enum door_kind kind, const char *host,
				uint16_t port, uint16_t jar_port)
{
	struct traffic *traffic = &counters->traffic;
	struct door_use *use = traffic->items;

	for (; use < traffic->items + traffic->len; use++)
		if (use->kind == kind && use->port == port && use->jar_port == jar_port &&
		    streq(use->host, host))
			return use;
	if (traffic->len == counters->capacity)
		return &counters->rest;
	traffic->len++;
	*use = (struct door_use){ .kind = kind, .port = port, .jar_port = jar_port };
	snprintf(use->host, sizeof(use->host), "%s", host);
	return use;
}

void counters_fail(struct door_use *use, const char *cause)
{
	use->failures++;
	snprintf(use->cause, sizeof(use->cause), "%s", cause);
}

uint64_t counters_sent(const struct counters *counters)
{
	uint64_t sent = counters->rest.sent;

	FOR_EACH(use, &counters->traffic)
		sent += use->sent;
	return sent;
}

const struct traffic *counters_close(struct counters *counters)
{
	struct traffic *traffic = &counters->traffic;
	size_t kept = 0;

	for (size_t i = 0; i < traffic->len; i++) {
		struct door_use use = traffic->items[i];

		if (use.connections || use.failures || use.lost || use.kind == DOOR_PUBLISH)
			traffic->items[kept++] = use;
	}
	traffic->len = kept;
	traffic->unlisted = counters->rest.connections + counters->rest.failures;
	return traffic;
}
