#include "watch/control/request.h"

#include "base/text.h"

#define WAIVERS_MAX 100000

/* A list in a reply ends with the entry that takes it past this size. */
#define PAGE_SIZE_MAX (32 << 10)

/* Each of these gets NULL for a missing argument, and adds to the open reply. */
static int serve_hello(struct request_scope *scope, const char *argument, struct json *reply,
		       struct error *error)
{
	const struct settings *settings = scope->settings;

	if (argument)
		return error_set(error, 0, "hello takes no argument");
	json_int(reply, "protocol", CONTROL_PROTOCOL);
	json_string(reply, "attempts", setting_find("attempts")->choices[settings->attempts]);
	json_bool(reply, "waivers", settings->waivers == WAIVERS_YES);
	json_string(reply, "watched", attempts_watched(scope->attempts));
	return 0;
}

static int serve_test(struct request_scope *scope, const char *label, struct json *reply,
		      struct error *error)
{
	(void)reply;
	(void)error;
	runner_set_label(scope->runner, label, scope->newest_pid(scope->data));
	return 0;
}

static int serve_detach(struct request_scope *scope, const char *argument, struct json *reply,
			struct error *error)
{
	if (argument)
		return error_set(error, 0, "detach takes no argument");
	if (scope->runners->len >= CONNECTIONS_MAX)
		return error_set(error, 0, "too many runners; keep one for each process");
	scope->runner->detached = true;
	json_int(reply, "runner", scope->runner->pid);
	return 0;
}

static int serve_resume(struct request_scope *scope, const char *argument, struct json *reply,
			struct error *error)
{
	struct runner *runner = NULL;
	uint64_t pid;

	(void)reply;
	if (scope->begun)
		return error_set(error, 0, "resume must be a connection's first request");
	if (argument && text_to_number(argument, INT32_MAX, &pid))
		runner = runners_find_detached(scope->runners, (pid_t)pid);
	if (!runner)
		return error_set(error, 0, "resume needs a living runner's number from detach");
	scope->runner = runner;
	return 0;
}

static int serve_leave(struct request_scope *scope, const char *argument, struct json *reply,
		       struct error *error)
{
	(void)reply;
	if (argument)
		return error_set(error, 0, "leave takes no argument");
	scope->runner->detached = false;
	return 0;
}

static int check_waivers(const struct request_scope *scope, struct error *error)
{
	if (scope->settings->waivers == WAIVERS_NO)
		return error_set(error, 0, "this jar runs with `waivers no`");
	return 0;
}

static int serve_waive(struct request_scope *scope, const char *pattern, struct json *reply,
		       struct error *error)
{
	struct runner *runner = scope->runner;

	(void)reply;
	if (check_waivers(scope, error) < 0)
		return -1;
	if (!pattern)
		return error_set(error, 0, "waive needs a host pattern, or *");
	if (streq(pattern, "*")) {
		runner->waives_all = true;
		return 0;
	}
	if (runner->waivers.len == WAIVERS_MAX)
		return error_set(error, 0, "at most %d patterns hold at a time", WAIVERS_MAX);
	return host_patterns_add(&runner->waivers, pattern, error);
}

static int serve_waive_attempt(struct request_scope *scope, const char *argument,
			       struct json *reply, struct error *error)
{
	uint64_t id;

	(void)reply;
	if (check_waivers(scope, error) < 0)
		return -1;
	if (!argument || !text_to_number(argument, INT32_MAX, &id) || id >= scope->attempts->len)
		return error_set(error, 0, "waive-attempt needs an id from take or list");
	scope->attempts->items[id].waived = true;
	return 0;
}

/* Leaves the entry's object open. */
static void begin_entry(struct json *reply, size_t id, const struct attempt *attempt)
{
	json_begin_object(reply, NULL);
	json_int(reply, "id", (int64_t)id);
	attempt_add_json(reply, attempt);
}

static void end_page(struct json *reply, uint64_t unlisted, uint64_t excused, bool more)
{
	json_end_array(reply);
	json_int(reply, "unlisted", (int64_t)unlisted);
	json_int(reply, "unlisted_excused", (int64_t)excused);
	json_bool(reply, "more", more);
}

static int serve_take(struct request_scope *scope, const char *argument, struct json *reply,
		      struct error *error)
{
	struct runner *runner = scope->runner;
	size_t taken = 0;

	if (argument)
		return error_set(error, 0, "take takes no argument");
	json_begin_array(reply, "attempts");
	for (; taken < runner->news.len && reply->out.len < PAGE_SIZE_MAX; taken++) {
		struct news *news = &runner->news.items[taken];
		struct attempt growth = scope->attempts->items[news->id];

		growth.count = runner->counts.items[news->id];
		runner->counts.items[news->id] = 0;
		begin_entry(reply, news->id, &growth);
		json_string(reply, "started_in", news->started_in);
		json_end_object(reply);
		free(news->started_in);
	}
	runner->news.len -= taken;
	if (taken)
		memmove(runner->news.items, runner->news.items + taken,
			runner->news.len * sizeof(*runner->news.items));
	end_page(reply, runner->unlisted, runner->unlisted_excused, runner->news.len > 0);
	runner->unlisted = runner->unlisted_excused = 0;
	return 0;
}

static int serve_list(struct request_scope *scope, const char *argument, struct json *reply,
		      struct error *error)
{
	const struct attempts *attempts = scope->attempts;
	uint64_t id = 0;

	if (argument && !text_to_number(argument, INT32_MAX, &id))
		return error_set(error, 0, "list takes an id, or nothing");
	json_begin_array(reply, "attempts");
	for (; id < attempts->len && reply->out.len < PAGE_SIZE_MAX; id++) {
		begin_entry(reply, id, &attempts->items[id]);
		json_end_object(reply);
	}
	end_page(reply, attempts->unlisted, attempts->unlisted_excused, id < attempts->len);
	return 0;
}

static const struct {
	const char *word;
	int (*serve)(struct request_scope *scope, const char *argument, struct json *reply,
		     struct error *error);
} requests[] = {
	{ "hello", serve_hello },   { "test", serve_test },
	{ "waive", serve_waive },   { "waive-attempt", serve_waive_attempt },
	{ "take", serve_take },	    { "list", serve_list },
	{ "detach", serve_detach }, { "resume", serve_resume },
	{ "leave", serve_leave },
};

static int serve_line(struct request_scope *scope, const char *bytes, size_t len,
		      struct json *reply, struct error *error)
{
	if (len >= REQUEST_MAX)
		return error_set(error, 0, "a request holds at most %d bytes", REQUEST_MAX);
	if (memchr(bytes, '\0', len))
		return error_set(error, 0, "a request holds no NUL");

	AUTO_FREE char *line = xstrndup(bytes, len);
	char *argument = line;
	const char *word = strsep(&argument, " ");

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++)
		if (streq(word, requests[i].word))
			return requests[i].serve(scope, argument && *argument ? argument : NULL,
						 reply, error);
	return error_set(error, 0, "unknown request; see belljar-control(7)");
}

static void add_reply(struct request_scope *scope, const char *line, size_t len, struct buf *out)
{
	AUTO_JSON struct json reply = { 0 };
	AUTO_ERROR struct error error = { 0 };

	json_begin_object(&reply, NULL);
	json_bool(&reply, "ok", true);
	if (serve_line(scope, line, len, &reply, &error) < 0) {
		AUTO_FREE char *sentence = xasprintf("%s%s%s", error.what, error.remedy ? "; " : "",
						     error.remedy ?: "");

		json_clear(&reply);
		json_begin_object(&reply, NULL);
		json_bool(&reply, "ok", false);
		json_string(&reply, "error", sentence);
	}
	json_end_object(&reply);
	buf_add(out, reply.out.data, reply.out.len);
	buf_add_char(out, '\n');
}

size_t request_serve(struct request_scope *scope, const char *bytes, size_t len, struct buf *out)
{
	const char *end = memchr(bytes, '\n', len);
	size_t line_len = end ? (size_t)(end - bytes) : len;

	if (!scope->skipping) {
		if (!end && len < REQUEST_MAX)
			return 0;
		add_reply(scope, bytes, line_len, out);
		scope->begun = true;
	}
	scope->skipping = !end;
	return end ? line_len + 1 : len;
}
