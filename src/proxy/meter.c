#include "proxy/meter.h"

#include <stdio.h>

#include "base/text.h"

void meter_open(struct meter *meter, size_t doors)
{
	*meter = (struct meter){ .capacity = doors + METER_HOSTS_MAX };
	meter->traffic.items = xcalloc(meter->capacity, sizeof(struct door_use));
}

struct door_use *meter_entry(struct meter *meter, enum door_kind kind, const char *host,
			     uint16_t port, uint16_t jar_port)
{
	struct traffic *traffic = &meter->traffic;
	struct door_use *use = traffic->items;

	for (; use < traffic->items + traffic->len; use++)
		if (use->kind == kind && use->port == port && use->jar_port == jar_port &&
		    streq(use->host, host))
			return use;
	if (traffic->len == meter->capacity)
		return &meter->rest;
	traffic->len++;
	*use = (struct door_use){ .kind = kind, .port = port, .jar_port = jar_port };
	snprintf(use->host, sizeof(use->host), "%s", host);
	return use;
}

void meter_fail(struct door_use *use, const char *cause)
{
	use->failures++;
	snprintf(use->cause, sizeof(use->cause), "%s", cause);
}

uint64_t meter_sent(const struct meter *meter)
{
	uint64_t sent = meter->rest.sent;

	FOR_EACH(use, &meter->traffic)
		sent += use->sent;
	return sent;
}

const struct traffic *meter_close(struct meter *meter)
{
	struct traffic *traffic = &meter->traffic;
	size_t kept = 0;

	for (size_t i = 0; i < traffic->len; i++) {
		struct door_use use = traffic->items[i];

		if (use.connections || use.failures || use.lost || use.kind == DOOR_PUBLISH)
			traffic->items[kept++] = use;
	}
	traffic->len = kept;
	traffic->unlisted = meter->rest.connections + meter->rest.failures;
	return traffic;
}
