#include "watch/control/request.h"

#include "base/text.h"

#define WAIVERS_MAX 100000
#define VARIABLES_MAX 2000
#define VARIABLE_NAME_MAX 255

/* A list in a reply ends with the entry that takes it past this size. */
#define PAGE_SIZE_MAX (32 << 10)

struct control_request {
	struct request_scope *scope;
	const char *argument; /* NULL if there is none */
	struct json *reply;   /* an open object, to add to */
	struct error *error;
};

static int serve_hello(const struct control_request *request)
{
	const struct settings *settings = request->scope->settings;

	json_int(request->reply, "protocol", CONTROL_PROTOCOL);
	json_string(request->reply, "attempts",
		    setting_find("attempts")->choices[settings->attempts]);
	json_bool(request->reply, "waivers", settings->waivers == WAIVERS_YES);
	json_string(request->reply, "watched", attempts_watched(request->scope->attempts));
	return 0;
}

static int serve_test(const struct control_request *request)
{
	runner_set_label(request->scope->runner, request->argument,
			 request->scope->newest_pid(request->scope->data));
	return 0;
}

static int serve_detach(const struct control_request *request)
{
	if (request->scope->runners->len >= CONNECTIONS_MAX)
		return error_set(request->error, 0, "too many runners; keep one for each process");
	request->scope->runner->detached = true;
	json_int(request->reply, "runner", request->scope->runner->pid);
	return 0;
}

static int serve_resume(const struct control_request *request)
{
	struct runner *runner = NULL;
	uint64_t pid;

	if (request->scope->begun)
		return error_set(request->error, 0, "resume must be a connection's first request");
	if (request->argument && text_to_number(request->argument, INT32_MAX, &pid))
		runner = runners_find_detached(request->scope->runners, (pid_t)pid);
	if (!runner)
		return error_set(request->error, 0,
				 "resume needs a living runner's number from detach");
	request->scope->runner = runner;
	return 0;
}

static int serve_leave(const struct control_request *request)
{
	request->scope->runner->detached = false;
	return 0;
}

static int serve_waive(const struct control_request *request)
{
	struct runner *runner = request->scope->runner;

	if (!request->argument)
		return error_set(request->error, 0, "waive needs a host pattern, or *");
	if (streq(request->argument, "*")) {
		runner->waives_all = true;
		return 0;
	}
	if (runner->waivers.len == WAIVERS_MAX)
		return error_set(request->error, 0, "at most %d patterns hold at a time",
				 WAIVERS_MAX);
	return host_patterns_add(&runner->waivers, request->argument, request->error);
}

static int serve_waive_attempt(const struct control_request *request)
{
	uint64_t id;

	if (!request->argument || !text_to_number(request->argument, INT32_MAX, &id) ||
	    id >= request->scope->attempts->len)
		return error_set(request->error, 0, "waive-attempt needs an id from take or list");
	request->scope->attempts->items[id].waived = true;
	return 0;
}

static int serve_unset(const struct control_request *request)
{
	struct strv *names = &request->scope->skips->variables;
	const char *name = request->argument;

	if (!name || strlen(name) > VARIABLE_NAME_MAX || strchr(name, '='))
		return error_set(request->error, 0, "unset needs the name of a variable");
	if (strv_has(names, name))
		return 0;
	if (names->len == VARIABLES_MAX)
		return error_set(request->error, 0, "at most %d variables are kept", VARIABLES_MAX);
	strv_add(names, name);
	return 0;
}

static int serve_skipped(const struct control_request *request)
{
	struct skips *skips = request->scope->skips;
	uint64_t count;

	if (!request->argument ||
	    !text_to_number(request->argument, INT32_MAX - skips->count, &count))
		return error_set(request->error, 0, "skipped needs a number of tests");
	skips->count += (int)count;
	return 0;
}

/* Leaves the entry's object open. */
static void begin_entry(struct json *reply, size_t id, const struct attempt *attempt)
{
	json_begin_object(reply, NULL);
	json_int(reply, "id", (int64_t)id);
	attempt_add_json(reply, attempt);
}

static void end_page(struct json *reply, uint64_t unlisted, uint64_t exempt, bool more)
{
	json_end_array(reply);
	json_int(reply, "unlisted", (int64_t)unlisted);
	json_int(reply, "unlisted_excused", (int64_t)exempt);
	json_bool(reply, "more", more);
}

static int serve_take(const struct control_request *request)
{
	struct runner *runner = request->scope->runner;
	size_t taken = 0;

	json_begin_array(request->reply, "attempts");
	for (; taken < runner->grown.len && request->reply->out.len < PAGE_SIZE_MAX; taken++) {
		struct grown_entry *entry = &runner->grown.items[taken];
		struct attempt growth = request->scope->attempts->items[entry->id];

		growth.count = runner->counts.items[entry->id];
		runner->counts.items[entry->id] = 0;
		begin_entry(request->reply, entry->id, &growth);
		json_string(request->reply, "started_in", entry->started_in);
		if (entry->child)
			json_int(request->reply, "child", entry->child);
		else
			json_null(request->reply, "child");
		json_end_object(request->reply);
		free(entry->started_in);
	}
	runner->grown.len -= taken;
	if (taken)
		memmove(runner->grown.items, runner->grown.items + taken,
			runner->grown.len * sizeof(*runner->grown.items));
	end_page(request->reply, runner->unlisted, runner->unlisted_excused, runner->grown.len > 0);
	runner->unlisted = runner->unlisted_excused = 0;
	return 0;
}

static int serve_list(const struct control_request *request)
{
	const struct attempts *attempts = request->scope->attempts;
	uint64_t id = 0;

	if (request->argument && !text_to_number(request->argument, INT32_MAX, &id))
		return error_set(request->error, 0, "list takes an id, or nothing");
	json_begin_array(request->reply, "attempts");
	for (; id < attempts->len && request->reply->out.len < PAGE_SIZE_MAX; id++) {
		begin_entry(request->reply, id, &attempts->items[id]);
		json_end_object(request->reply);
	}
	end_page(request->reply, attempts->unlisted, attempts->unlisted_excused,
		 id < attempts->len);
	return 0;
}

static const struct {
	const char *word;
	int (*serve)(const struct control_request *request);
	bool takes_argument, waives;
} requests[] = {
	{ "hello", serve_hello },
	{ "test", serve_test, true },
	{ "waive", serve_waive, true, .waives = true },
	{ "waive-attempt", serve_waive_attempt, true, .waives = true },
	{ "take", serve_take },
	{ "list", serve_list, true },
	{ "unset", serve_unset, true },
	{ "skipped", serve_skipped, true },
	{ "detach", serve_detach },
	{ "resume", serve_resume, true },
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
	const struct control_request request = { scope, argument && *argument ? argument : NULL,
						 reply, error };

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		if (!streq(word, requests[i].word))
			continue;
		if (request.argument && !requests[i].takes_argument)
			return error_set(error, 0, "%s takes no argument", word);
		if (requests[i].waives && scope->settings->waivers == WAIVERS_NO)
			return error_set(error, 0, "this jar runs with `waivers no`");
		return requests[i].serve(&request);
	}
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
