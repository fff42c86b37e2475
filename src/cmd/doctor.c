/* `belljar doctor` builds a real jar, and tells for each step of that how it went. */
#include <fcntl.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/json.h"
#include "base/say.h"
#include "base/text.h"
#include "cmd/run.h"
#include "cmd/subcommand.h"
#include "jar/jar.h"
#include "plan/seal-choice.h"
#include "report/advice.h"

enum health {
	HEALTH_UNTRIED, /* another step failed first */
	HEALTH_OK,
	HEALTH_FALLBACK,
	HEALTH_FAILED,
	HEALTH_NO_SUCH_STEP,
};

struct diagnosis {
	enum health health;
	struct strv details; /* what works, which second choices were taken, or what failed */
	struct strv remedy;
	struct {
		size_t *items; /* for each detail, where its lines of the remedy end */
		size_t len;
	} ends;
};

enum doctor_row {
	ROW_PLAN,
	ROW_SEAL,
	ROW_NAMESPACES,
	ROW_IDS,
	ROW_MOUNTS,
	ROW_PROC,
	ROW_SYS,
	ROW_WORKSPACE,
	ROW_NETWORK,
	ROW_WATCHER,
	ROW_PRIVILEGES,
	ROW_COMMAND,
	ROWS
};

/* clang-format off */
static const struct {
	const char *name, *when_ok;
} rows[] = {
	[ROW_PLAN] = { "plan", "the settings and the workspace are usable" },
	[ROW_SEAL] = { "seal", "namespaces" },
	[ROW_NAMESPACES] = { "namespaces", "the kernel makes them" },
	[ROW_IDS] = { "ids", "the jar's user is mapped" },
	[ROW_MOUNTS] = { "mounts", "the system is read-only, the home and /tmp are fresh" },
	[ROW_PROC] = { "proc", "a fresh /proc lists the jar's processes alone" },
	[ROW_SYS] = { "sys", "a fresh /sys lists the jar's network alone" },
	[ROW_WORKSPACE] = { "workspace", NULL },
	[ROW_NETWORK] = { "network", "loopback works, with IPv4, IPv6, low ports and ping" },
	[ROW_WATCHER] = { "watcher", "attempts are named, by address and by name" },
	[ROW_PRIVILEGES] = { "privileges", "capabilities are dropped, and the filter is on" },
	[ROW_COMMAND] = { "command", "a command runs" },
};

/* Where the filter seal has another thing to say. With "", it has no such step. */
static const char *const under_filter[ROWS] = {
	[ROW_SEAL] = "filter: Landlock and a seccomp listener; belljar(7) says where it is weaker",
	[ROW_NAMESPACES] = "", [ROW_IDS] = "", [ROW_PROC] = "", [ROW_SYS] = "",
	[ROW_MOUNTS] = "Landlock keeps the host read-only, the home and TMPDIR are fresh",
	[ROW_NETWORK] = "only loopback can be reached, which is the host's",
};

static const enum doctor_row row_of_step[] = {
	[STEP_PREPARATION] = ROW_PLAN, [STEP_NAMESPACES] = ROW_NAMESPACES,
	[STEP_UNSHARE] = ROW_NAMESPACES, [STEP_IDS] = ROW_IDS, [STEP_MOUNTS] = ROW_MOUNTS,
	[STEP_PROC] = ROW_PROC, [STEP_PIVOT] = ROW_MOUNTS, [STEP_NETWORK] = ROW_NETWORK,
	[STEP_WATCHER] = ROW_WATCHER, [STEP_PRIVILEGES] = ROW_PRIVILEGES, [STEP_COMMAND] = ROW_COMMAND,
};

/* The other kinds are about one mount. */
static const enum doctor_row row_of_kind[FALLBACK_KINDS] = {
	[FALLBACK_NO_IPV6] = ROW_NETWORK, [FALLBACK_NO_LOW_PORTS] = ROW_NETWORK,
	[FALLBACK_NO_KNOCKS] = ROW_NETWORK, [FALLBACK_HOST_NAME] = ROW_NETWORK,
	[FALLBACK_NO_LISTENER] = ROW_PRIVILEGES, [FALLBACK_NO_KEYRING] = ROW_PRIVILEGES,
	[FALLBACK_NO_SIGNAL_SCOPE] = ROW_PRIVILEGES, [FALLBACK_EMPTY_VIEW] = ROW_SYS,
	[FALLBACK_NO_OTHER_USER] = ROW_PRIVILEGES, [FALLBACK_STAYS_ROOT] = ROW_PRIVILEGES,
};

static const char *const health_names[] = {
	[HEALTH_UNTRIED] = "untried", [HEALTH_OK] = "ok",
	[HEALTH_FALLBACK] = "fallback", [HEALTH_FAILED] = "failed",
};
/* clang-format on */

/* The worst news of a step stands. */
static void note(struct diagnosis *diagnosis, enum health health, const char *detail,
		 const char *remedy)
{
	AUTO_STRV struct strv lines = { 0 };

	if (health < diagnosis->health)
		return;
	if (health > diagnosis->health) {
		strv_clear(&diagnosis->details);
		strv_clear(&diagnosis->remedy);
		diagnosis->ends.len = 0;
	}
	diagnosis->health = health;
	if (!strv_has(&diagnosis->details, detail)) {
		strv_add(&diagnosis->details, detail);
		LIST_ADD(&diagnosis->ends);
	}
	if (remedy)
		strv_split(&lines, remedy, '\n');
	FOR_EACH(line, &lines)
		if (!strv_has(&diagnosis->remedy, *line))
			strv_add(&diagnosis->remedy, *line);
	diagnosis->ends.items[diagnosis->ends.len - 1] = diagnosis->remedy.len;
}

static void note_failure(struct diagnosis *diagnosis, const struct error *error)
{
	AUTO_FREE char *description = error_describe(error);

	note(diagnosis, HEALTH_FAILED, description, error->remedy);
}

static enum doctor_row row_of_fallback(const struct fallback *fallback, const struct plan *plan)
{
	if (row_of_kind[fallback->kind])
		return row_of_kind[fallback->kind];
	if (fallback->kind != FALLBACK_FIXED_FOLDERS && streq(fallback->path, plan->workspace))
		return ROW_WORKSPACE;
	return fallback->obstacle == OBSTACLE_NO_LISTENER ? ROW_PRIVILEGES : ROW_MOUNTS;
}

static void note_watcher(struct diagnosis *steps, const struct attempts *attempts)
{
	if (!attempts->names_watched || attempts->addresses_watched)
		return;

	AUTO_FREE char *detail = xasprintf(
		"no nftables (%s): attempts by address are blocked, but neither named nor failed",
		strerror(attempts->unwatched_cause));

	note(&steps[ROW_WATCHER], HEALTH_FALLBACK, detail,
	     "load the modules on the host: sudo modprobe -a nf_tables nft_log nfnetlink_log");
}

static void note_outcome(struct diagnosis *steps, const struct plan *plan, struct outcome *outcome)
{
	AUTO_FREE char *workspace =
		xasprintf("%s (%s)", plan->workspace, outcome->workspace_mode ?: "the real one");
	enum doctor_row failed = outcome->error.what ? row_of_step[outcome->step] : ROW_COMMAND;
	bool filtered = plan->seal == SEAL_FILTER;
	/* The network is set up beside the mounts, so a failure there may come before any of it. */
	enum doctor_row untried = failed > ROW_SYS && failed < ROW_COMMAND
					  ? (filtered ? ROW_MOUNTS : ROW_SYS)
					  : failed;

	for (enum doctor_row row = 0; row < (outcome->exit_code ? untried : ROWS); row++)
		note(&steps[row], HEALTH_OK, (filtered ? under_filter[row] : NULL) ?: rows[row].when_ok ?: workspace, NULL);
	for (enum doctor_row row = 0; filtered && row < ROWS; row++)
		if (under_filter[row] && !*under_filter[row])
			steps[row].health = HEALTH_NO_SUCH_STEP;
	if (plan->settings->proc == PROC_HOST && failed > ROW_PROC)
		note(&steps[ROW_PROC], HEALTH_FALLBACK,
		     "proc host: the command sees the host's processes and their arguments",
		     "leave that setting out where the host allows a fresh /proc");
	FOR_EACH(fallback, &outcome->fallbacks) {
		AUTO_FREE char *sentence = fallback_describe(fallback);
		AUTO_FREE char *remedy = remedy_for_fallback(fallback);

		note(&steps[row_of_fallback(fallback, plan)], HEALTH_FALLBACK, sentence, remedy);
	}
	note_watcher(steps, &outcome->attempts);
	if (outcome->exit_code && !outcome->error.what && !outcome->exec_error.what) {
		error_set(&outcome->error, 0, "`belljar --version` ends with %d in the jar (%s)",
			  outcome->exit_code, verdict_name(outcome->verdict));
		error_remedy(&outcome->error, "to see why, run: belljar -- belljar --version");
	}
	if (outcome->exit_code)
		note_failure(&steps[failed],
			     outcome->error.what ? &outcome->error : &outcome->exec_error);
}

/* The command's output is not the doctor's. */
static void supervise_silently(struct plan *plan, struct outcome *outcome)
{
	AUTO_CLOSE int saved = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	AUTO_CLOSE int sink = open("/dev/null", O_WRONLY | O_CLOEXEC);
	bool diverted = saved >= 0 && sink >= 0 && dup2(sink, STDOUT_FILENO) >= 0;

	jar_run(plan, outcome);
	advice_add(plan, outcome);
	if (diverted)
		dup2(saved, STDOUT_FILENO);
}

/* A new user's first try is often in the home, which is no workspace. */
static int make_plan(struct run *run)
{
	AUTO_FREE char *self = fd_readlink(AT_FDCWD, "/proc/self/exe");
	char *const argv[] = { self ?: (char *)"belljar", (char *)"--version", NULL };

	if (run_plan(run, argv) == 0)
		return 0;
	if (run->config.folder || run->settings.workspace.text || !run->plan.workspace ||
	    run->plan.home)
		return -1;
	plan_clear(&run->plan);
	error_clear(&run->outcome.error);
	run->settings.workspace.text = xstrdup("/tmp");
	run->settings.workspace_mode = WORKSPACE_EMPTY;
	return run_plan(run, argv);
}

static void try_jar(struct diagnosis *steps, struct run *run)
{
	bool had_workspace = run->settings.workspace.text;

	if (make_plan(run) < 0) {
		note_failure(&steps[ROW_PLAN], &run->outcome.error);
		return;
	}
	supervise_silently(&run->plan, &run->outcome);
	note_outcome(steps, &run->plan, &run->outcome);
	if (!had_workspace && run->settings.workspace.text)
		note(&steps[ROW_WORKSPACE], HEALTH_FALLBACK,
		     "this folder is too wide to be one, so an empty one stood in",
		     "run belljar in a project's folder");
}

static void add_line(struct buf *out, const char *health, const char *step, const char *text)
{
	AUTO_FREE char *printable = text_printable(text);

	buf_printf(out, "%-8s  %-10s  %s\n", health, step, printable);
}

static void write_text(struct buf *out, const struct diagnosis *steps, const struct plan *plan,
		       bool fit)
{
	AUTO_STRV struct strv untried = { 0 };

	for (enum doctor_row row = 0; row < ROWS; row++) {
		const struct diagnosis *step = &steps[row];

		if (step->health == HEALTH_UNTRIED)
			strv_add(&untried, rows[row].name);
		for (size_t i = 0, line = 0;
		     step->health != HEALTH_NO_SUCH_STEP && i < step->details.len; i++) {
			add_line(out, health_names[step->health], rows[row].name,
				 step->details.items[i]);
			while (line < step->ends.items[i])
				add_line(out, "", "", step->remedy.items[line++]);
		}
	}

	AUTO_FREE char *names = strv_join(&untried, ", ");

	if (untried.len)
		buf_printf(out, "%-8s  %s\n", health_names[HEALTH_UNTRIED], names);
	if (fit)
		buf_printf(out, "\nbelljar runs here; `belljar selftest%s` proves the seal\n",
			   plan->seal == SEAL_FILTER ? " --seal filter" : "");
	else
		buf_add_text(out, "\nbelljar cannot run here until what failed is mended\n");
}

static void write_json(struct json *json, const struct diagnosis *steps, const struct plan *plan,
		       bool fit)
{
	json_begin_object(json, NULL);
	json_int(json, "format", 1);
	json_bool(json, "ok", fit);
	json_string(json, "seal", seal_name(plan));
	json_begin_array(json, "steps");
	for (enum doctor_row row = 0; row < ROWS; row++) {
		if (steps[row].health == HEALTH_NO_SUCH_STEP)
			continue;
		json_begin_object(json, NULL);
		json_string(json, "name", rows[row].name);
		json_string(json, "status", health_names[steps[row].health]);
		json_strings(json, "details", &steps[row].details);
		json_strings(json, "remedy", &steps[row].remedy);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
	buf_add_char(&json->out, '\n');
}

static void steps_clear(struct diagnosis (*steps)[ROWS])
{
	for (enum doctor_row row = 0; row < ROWS; row++) {
		strv_clear(&(*steps)[row].details);
		strv_clear(&(*steps)[row].remedy);
		free((*steps)[row].ends.items);
	}
}

int cmd_doctor(const struct options *options)
{
	AUTO_RUN struct run run = RUN_INIT(options);
	AUTO(steps_clear) struct diagnosis steps[ROWS] = { 0 };
	AUTO_JSON struct json json = { 0 };
	bool fit = true;

	if (run_configure(&run, NULL) < 0)
		return say_error(&run.outcome.error);
	try_jar(steps, &run);
	/* That shows whether the remedy would help, and what else a container refuses. */
	if (!run.outcome.interrupted && steps[ROW_PROC].health == HEALTH_FAILED) {
		outcome_clear(&run.outcome);
		plan_clear(&run.plan);
		run.settings.proc = PROC_HOST;
		try_jar(steps, &run);
	}
	if (run.outcome.interrupted)
		return 128 + run.outcome.interrupted;
	for (enum doctor_row row = 0; row < ROWS; row++)
		fit = fit && steps[row].health != HEALTH_FAILED;
	if (options->json)
		write_json(&json, steps, &run.plan, fit);
	else
		write_text(&json.out, steps, &run.plan, fit);
	return output_print(&json.out) ?: !fit;
}
