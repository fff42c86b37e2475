#include "outcome/attempt.h"

#include <string.h>

#include "base/pack.h"
#include "plan/plan.h"

static const char *const protocol_names[] = {
	[PROTOCOL_DNS] = "dns",	  [PROTOCOL_TCP] = "tcp",     [PROTOCOL_UDP] = "udp",
	[PROTOCOL_ICMP] = "icmp", [PROTOCOL_PROXY] = "proxy", [PROTOCOL_OTHER] = "other",
};

const char *protocol_name(enum protocol protocol)
{
	return protocol_names[protocol];
}

const char *blame_gap_describe(enum blame_gap gap)
{
	static const char *const sentences[] = {
		[GAP_NOT_REPEATED] = "the attempt did not repeat",
		[GAP_FEWER] =
			"the named tests made fewer attempts alone, and the rest did not repeat",
		[GAP_NOT_WITHOUT_DOORS] =
			"the attempt did not repeat, but trials have no allow or forward",
		[GAP_NO_SINGLE_TEST] =
			"the attempt did not repeat with any test alone, only with the whole command",
		[GAP_CAPPED] = "the search gave up; raise --max-trials",
		[GAP_STOPPED] = "the search was cut short",
	};

	return sentences[gap];
}

void attempt_clear(struct attempt *attempt)
{
	free(attempt->host);
	free(attempt->test);
	strv_clear(&attempt->programs);
	strv_clear(&attempt->candidates);
	strv_clear(&attempt->repeat);
	free(attempt->times.items);
	*attempt = (struct attempt){ 0 };
}

void attempt_copy(struct attempt *copy, const struct attempt *like)
{
	*copy = (struct attempt){
		.protocol = like->protocol,
		.host = xstrdup(like->host),
		.port = like->port,
		.pid = like->pid,
		.test = like->test ? xstrdup(like->test) : NULL,
		.ignored = like->ignored,
		.waived = like->waived,
	};
	FOR_EACH(program, &like->programs)
		strv_add(&copy->programs, *program);
	FOR_EACH(candidate, &like->candidates)
		strv_add(&copy->candidates, *candidate);
	strv_add_all(&copy->repeat, like->repeat.items);
}

void attempts_clear(struct attempts *attempts)
{
	FOR_EACH(attempt, attempts)
		attempt_clear(attempt);
	free(attempts->items);
	*attempts = (struct attempts){ 0 };
}

bool attempt_offends(const struct attempt *attempt)
{
	return !attempt->ignored && !attempt->waived;
}

bool attempt_matches(const struct attempt *attempt, const struct host_patterns *patterns)
{
	for (size_t i = 0; attempt->aliases && i < attempt->aliases->len; i++)
		if (host_patterns_ignore(patterns, attempt->aliases->items[i], attempt->port))
			return true;
	return host_patterns_ignore(patterns, attempt->host, attempt->port);
}

bool attempt_is_ignored(const struct attempt *attempt, const struct plan *plan)
{
	return attempt_matches(attempt, &plan->ignore) ||
	       attempt_matches(attempt, &plan->blackhole);
}

bool attempts_offend(const struct attempts *attempts)
{
	FOR_EACH(attempt, attempts)
		if (attempt_offends(attempt))
			return true;
	return attempts->unlisted > 0;
}

/* A packed number has seven bits to the byte, lowest first; the top bit says that more follow. */
void attempts_pack(const struct attempts *attempts, struct buf *out)
{
	pack_number(out, attempts->unlisted);
	pack_number(out, attempts->unlisted_excused);
	pack_number(out, attempts->names_watched);
	pack_number(out, attempts->addresses_watched);
	pack_number(out, attempts->unwatched_cause);
	pack_number(out, attempts->unrouted);
	pack_number(out, attempts->len);
	FOR_EACH(attempt, attempts) {
		pack_number(out, attempt->protocol);
		pack_text(out, attempt->host);
		pack_number(out, attempt->port);
		pack_number(out, attempt->count);
		pack_number(out, attempt->pid);
		pack_texts(out, &attempt->programs);
		pack_optional_text(out, attempt->test);
		pack_texts(out, &attempt->candidates);
		pack_number(out, attempt->ignored);
		pack_number(out, attempt->waived);
		pack_number(out, attempt->times.len);
		FOR_EACH(time, &attempt->times)
			pack_number(out, *time);
		pack_texts(out, &attempt->repeat);
		pack_number(out, attempt->gap);
	}
}

static void unpack_attempt(struct unpacker *in, struct attempt *attempt)
{
	attempt->protocol = unpack_number(in, ARRAY_SIZE(protocol_names) - 1);
	attempt->host = unpack_text(in);
	attempt->port = (int)unpack_number(in, UINT16_MAX);
	attempt->count = unpack_number(in, INT64_MAX);
	attempt->pid = (pid_t)unpack_number(in, INT32_MAX);
	unpack_texts(in, &attempt->programs);
	attempt->test = unpack_optional_text(in);
	unpack_texts(in, &attempt->candidates);
	attempt->ignored = unpack_number(in, true);
	attempt->waived = unpack_number(in, true);
	for (size_t count = unpack_number(in, ATTEMPT_TIMES_MAX); count && !in->failed; count--)
		*LIST_ADD(&attempt->times) = unpack_number(in, UINT64_MAX);
	unpack_texts(in, &attempt->repeat);
	attempt->gap = unpack_number(in, GAP_STOPPED);
}

int attempts_unpack(struct attempts *attempts, const char *data, size_t len)
{
	struct unpacker in = { .next = data, .left = len };
	struct attempts list = { 0 };

	list.unlisted = unpack_number(&in, INT64_MAX);
	list.unlisted_excused = unpack_number(&in, INT64_MAX);
	list.names_watched = unpack_number(&in, true);
	list.addresses_watched = unpack_number(&in, true);
	list.unwatched_cause = (int)unpack_number(&in, INT32_MAX);
	list.unrouted = unpack_number(&in, INT64_MAX);
	for (size_t count = unpack_number(&in, ATTEMPTS_MAX); count && !in.failed; count--)
		unpack_attempt(&in, LIST_ADD(&list));
	if (in.failed || in.left) {
		attempts_clear(&list);
		return -1;
	}
	attempts_clear(attempts);
	*attempts = list;
	return 0;
}

static void add_unless_zero(struct json *json, const char *key, int number)
{
	if (number)
		json_int(json, key, number);
	else
		json_null(json, key);
}

void attempt_add_json(struct json *json, const struct attempt *attempt)
{
	json_string(json, "protocol", protocol_name(attempt->protocol));
	json_string(json, "host", attempt->host);
	add_unless_zero(json, "port", attempt->port);
	json_int(json, "count", (int64_t)attempt->count);
	add_unless_zero(json, "pid", attempt->pid);
	json_strings(json, "programs", &attempt->programs);
	json_string(json, "test", attempt->test);
	json_strings(json, "candidates", &attempt->candidates);
	json_bool(json, "ignored", attempt->ignored);
	json_bool(json, "waived", attempt->waived);
}

const char *attempts_watched(const struct attempts *attempts)
{
	if (attempts->addresses_watched)
		return "all";
	return attempts->names_watched ? "names" : NULL;
}

void attempts_add_json(struct json *json, const struct attempts *attempts)
{
	json_begin_array(json, "attempts");
	FOR_EACH(attempt, attempts) {
		json_begin_object(json, NULL);
		attempt_add_json(json, attempt);
		json_strings(json, "repeat", &attempt->repeat);
		json_string(json, "unblamed", blame_gap_describe(attempt->gap));
		json_end_object(json);
	}
	json_end_array(json);
	json_int(json, "attempts_unlisted", (int64_t)attempts->unlisted);
	json_int(json, "attempts_unlisted_excused", (int64_t)attempts->unlisted_excused);
	json_int(json, "attempts_unrouted", (int64_t)attempts->unrouted);
	json_string(json, "watched", attempts_watched(attempts));
}
