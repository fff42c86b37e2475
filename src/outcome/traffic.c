#include "outcome/traffic.h"

#include <inttypes.h>

#include "base/text.h"

#define FAILURES_SHOWN 5

static const char *const kinds[] = {
	[DOOR_ALLOW] = "allow",
	[DOOR_FORWARD] = "forward",
	[DOOR_PUBLISH] = "publish",
};

void traffic_clear(struct traffic *traffic)
{
	free(traffic->items);
	*traffic = (struct traffic){ 0 };
}

static void add_use(struct json *json, const struct door_use *use)
{
	json_begin_object(json, NULL);
	json_string(json, "door", kinds[use->kind]);
	json_string(json, "host", use->host);
	json_int(json, "port", use->port);
	if (use->jar_port)
		json_int(json, "jar_port", use->jar_port);
	else
		json_null(json, "jar_port");
	json_int(json, "connections", (int64_t)use->connections);
	json_int(json, "failures", (int64_t)use->failures);
	json_string(json, "last_failure", use->failures ? use->cause : NULL);
	json_int(json, "bytes_sent", (int64_t)use->sent);
	json_int(json, "bytes_received", (int64_t)use->received);
	json_int(json, "bytes_lost", (int64_t)use->lost);
	json_end_object(json);
}

void traffic_add_json(struct json *json, const struct traffic *traffic)
{
	json_begin_array(json, "doors");
	FOR_EACH(use, traffic)
		add_use(json, use);
	json_end_array(json);
	json_int(json, "doors_unlisted", (int64_t)traffic->unlisted);
}

void traffic_explain_failures(const struct traffic *traffic, struct strv *lines)
{
	size_t shown = 0;

	FOR_EACH(use, traffic) {
		if (!use->failures || shown++ >= FAILURES_SHOWN)
			continue;

		AUTO_FREE char *target = use->kind == DOOR_PUBLISH
						 ? xasprintf("port %u in the jar", use->jar_port)
						 : host_format(use->host, use->port);

		strv_take(lines, xasprintf("%s: %" PRIu64 " connection%s to %s failed: %s",
					   kinds[use->kind], use->failures,
					   text_plural(use->failures), target, use->cause));
	}
}

void traffic_explain_losses(const struct traffic *traffic, struct strv *lines)
{
	size_t shown = 0;

	FOR_EACH(use, traffic) {
		if (!use->lost || shown++ >= FAILURES_SHOWN)
			continue;

		AUTO_FREE char *target = host_format(use->host, use->port);

		strv_take(
			lines,
			xasprintf(
				"%s: at least %" PRIu64
				" byte%s never reached %s%s; make the command wait for an answer before it exits",
				kinds[use->kind], use->lost, text_plural(use->lost),
				use->kind == DOOR_PUBLISH ? "a client of " : "", target));
	}
}
