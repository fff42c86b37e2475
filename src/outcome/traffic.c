#include "outcome/traffic.h"

const char *door_kind_name(enum door_kind kind)
{
	static const char *const names[] = {
		[DOOR_ALLOW] = "allow",
		[DOOR_FORWARD] = "forward",
		[DOOR_PUBLISH] = "publish",
	};

	return names[kind];
}

void traffic_clear(struct traffic *traffic)
{
	free(traffic->items);
	*traffic = (struct traffic){ 0 };
}

static void add_use(struct json *json, const struct door_use *use)
{
	json_begin_object(json, NULL);
	json_string(json, "door", door_kind_name(use->kind));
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
