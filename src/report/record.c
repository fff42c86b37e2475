#include "report/record.h"

#include <string.h>
#include <sys/wait.h>

#include "base/process.h"
#include "plan/seal-choice.h"

static void add_signal(struct json *json, const char *key, int number)
{
	const char *short_name = process_signal_name(number);
	AUTO_FREE char *name =
		short_name ? xasprintf("SIG%s", short_name) : xasprintf("SIG%d", number);

	json_string(json, key, number ? name : NULL);
}

static void add_status(struct json *json, const struct outcome *outcome)
{
	if (!outcome->ended) {
		json_null(json, "status");
		return;
	}
	json_begin_object(json, "status");
	if (WIFSIGNALED(outcome->status))
		add_signal(json, "signal", WTERMSIG(outcome->status));
	else
		json_int(json, "exit", WEXITSTATUS(outcome->status));
	json_end_object(json);
}

void record_add_error(struct json *json, const char *key, const struct error *error)
{
	if (!error->what) {
		json_null(json, key);
		return;
	}

	AUTO_FREE char *message = error_describe(error);

	json_begin_object(json, key);
	json_string(json, "message", message);
	json_string(json, "remedy", error->remedy);
	json_end_object(json);
}

static void add_env(struct json *json, const struct env *env)
{
	AUTO_STRV struct strv names = { 0 };

	FOR_EACH(variable, env)
		strv_add(&names, variable->name);
	strv_sort(&names);
	json_strings(json, "env", &names);
}

/* The settings that the verdict depends on, so that a reader can work it out again. */
static void add_rules(struct json *json, const struct settings *settings)
{
	const char *const *findings = setting_find("fail-on")->choices;

	json_begin_object(json, "rules");
	json_string(json, "attempts",
		    setting_find("attempts")->choices[settings ? settings->attempts : 0]);
	json_begin_array(json, "fail_on");
	for (unsigned int i = 0; settings && findings[i]; i++)
		if (settings->fail_on & 1U << i)
			json_string(json, NULL, findings[i]);
	json_end_array(json);
	json_end_object(json);
}

static void add_changes(struct json *json, const struct changes *changes)
{
	json_begin_array(json, "changes");
	FOR_EACH(change, changes) {
		json_begin_object(json, NULL);
		json_string(json, "path", change->path);
		json_string(json, "kind", change_kind_name(change->kind));
		json_end_object(json);
	}
	json_end_array(json);
	json_int(json, "changes_unlisted", (int64_t)changes->unlisted);
	json_int(json, "changes_not_kept", (int64_t)changes->not_kept);
	json_begin_array(json, "kept");
	FOR_EACH(change, changes)
		if (change->kept && change->kind != CHANGE_DELETED)
			json_string(json, NULL, change->path);
	json_end_array(json);
}

static void add_processes(struct json *json, const char *key, const struct leaks *leaks)
{
	json_begin_array(json, key);
	FOR_EACH(leak, leaks) {
		json_begin_object(json, NULL);
		json_int(json, "pid", leak->pid);
		json_string(json, "program", leak->program);
		json_end_object(json);
	}
	json_end_array(json);
}

static void add_count(struct json *json, const char *key, const struct door_use *use,
		      uint64_t count)
{
	if (use->direct)
		json_null(json, key);
	else
		json_int(json, key, (int64_t)count);
}

static void add_traffic(struct json *json, const struct traffic *traffic)
{
	json_begin_array(json, "doors");
	FOR_EACH(use, traffic) {
		json_begin_object(json, NULL);
		json_string(json, "door", door_kind_name(use->kind));
		json_string(json, "host", use->host);
		json_int(json, "port", use->port);
		if (use->jar_port)
			json_int(json, "jar_port", use->jar_port);
		else
			json_null(json, "jar_port");
		json_int(json, "connections", (int64_t)use->connections);
		add_count(json, "failures", use, use->failures);
		json_string(json, "last_failure", use->failures ? use->cause : NULL);
		add_count(json, "bytes_sent", use, use->sent);
		add_count(json, "bytes_received", use, use->received);
		add_count(json, "bytes_lost", use, use->lost);
		json_end_object(json);
	}
	json_end_array(json);
	json_int(json, "doors_unlisted", (int64_t)traffic->unlisted);
}

void record_add_run(struct json *json, const struct plan *plan, const struct outcome *outcome)
{
	json_int(json, "format", RECORD_FORMAT);
	json_strings(json, "command", &plan->argv);
	json_string(json, "verdict", verdict_name(outcome->verdict));
	json_int(json, "exit_code", outcome->exit_code);
	add_status(json, outcome);
	record_add_error(json, "error", &outcome->error);
	record_add_error(json, "exec_error", &outcome->exec_error);
	json_bool(json, "timed_out", outcome->timed_out);
	add_signal(json, "interrupted_by", outcome->interrupted);
	add_rules(json, plan->settings);
	json_seconds(json, "seconds", outcome->wall_time);
	json_seconds(json, "user_seconds", outcome->user_time);
	json_seconds(json, "system_seconds", outcome->system_time);
	json_int(json, "peak_memory_bytes", (int64_t)outcome->peak_memory);
	json_string(json, "seal", seal_name(plan));
	json_string(json, "workspace", plan->workspace);
	json_string(json, "workspace_mode", outcome->workspace_mode);
	json_begin_array(json, "fallbacks");
	FOR_EACH(fallback, &outcome->fallbacks) {
		AUTO_FREE char *sentence = fallback_describe(fallback);

		json_string(json, NULL, sentence);
	}
	json_end_array(json);
	add_env(json, &plan->env);
	json_strings(json, "env_missed", &outcome->skips.variables);
	attempts_add_json(json, &outcome->attempts);
	add_changes(json, &outcome->changes);
	add_processes(json, "leaked", &outcome->leaks);
	add_processes(json, "running", &outcome->running);
	add_traffic(json, &outcome->traffic);
}
