#include "cmd/doctor/diagnosis.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/text.h"
#include "jar/jar.h"
#include "report/advice.h"
#include "report/remedy.h"

enum row {
	ROW_PLAN,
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

static const enum row row_of_step[] = {
	[STEP_PREPARATION] = ROW_PLAN, [STEP_NAMESPACES] = ROW_NAMESPACES,
	[STEP_UNSHARE] = ROW_NAMESPACES, [STEP_IDS] = ROW_IDS, [STEP_MOUNTS] = ROW_MOUNTS,
	[STEP_PROC] = ROW_PROC, [STEP_PIVOT] = ROW_MOUNTS, [STEP_NETWORK] = ROW_NETWORK,
	[STEP_WATCHER] = ROW_WATCHER, [STEP_PRIVILEGES] = ROW_PRIVILEGES, [STEP_COMMAND] = ROW_COMMAND,
};

/* The record's fallbacks are sentences. The first phrase that one holds says where it belongs. */
static const struct {
	const char *phrase;
	enum row row;
	const char *remedy; /* NULL if it depends on the host */
} second_choices[] = {
	{ "the host refuses a fresh one", ROW_SYS, NULL },
	{ "cannot write to /proc/sys", ROW_NETWORK,
	  "use ports from 1024 up, or run where /proc/sys is writable, with --proc fresh" },
	{ "no IPv6", ROW_NETWORK, "for tests of IPv6, switch it on in the host's kernel" },
	{ "keyrings are refused", ROW_PRIVILEGES,
	  "for tests of keyrings, let the container use keyctl(), or raise kernel.keys.maxkeys" },
	{ "cannot scope signals", ROW_PRIVILEGES, "use Linux 6.12 or later, with Landlock on" },
	{ "cannot be id-mapped", ROW_MOUNTS,
	  "to spare the copy, run as its owner, or as root with CAP_SYS_ADMIN on ext4, XFS or Btrfs" },
	{ "offers no overlay", ROW_MOUNTS, "for an overlay, load the module: sudo modprobe overlay" },
	{ "no user attributes", ROW_MOUNTS, "for an overlay, use Linux 6.6 or later" },
	{ "another mount lies below", ROW_MOUNTS, "for an overlay, move that mount elsewhere" },
	{ "stack only two deep", ROW_MOUNTS,
	  "for an overlay, keep it on an ordinary file system, such as a container's volume" },
	{ "may not read it", ROW_MOUNTS,
	  "for a writable cache, run as its owner, or as root with CAP_SYS_ADMIN on ext4, XFS or Btrfs" },
	{ "another user or group owns", ROW_MOUNTS,
	  "for an overlay, chown it to your own user and primary group" },
	{ "no seccomp listener", ROW_PRIVILEGES,
	  "run it outside the sandbox that has a listener of its own, and keep kernel.yama.ptrace_scope below 2" },
	{ "an access list in it", ROW_MOUNTS, "for an overlay, remove that list: setfacl -Rb ." },
	{ "", ROW_MOUNTS, "this costs time, and takes nothing from the seal" },
};
/* clang-format on */

static void add_once(struct strv *lines, const char *text)
{
	AUTO_STRV struct strv added = { 0 };

	strv_split(&added, text, '\n');
	FOR_EACH(line, &added)
		if (!strv_has(lines, *line))
			strv_add(lines, *line);
}

/* The worst news of a step stands. */
static void note(struct diagnosis *diagnosis, enum health health, const char *detail,
		 const char *remedy)
{
	if (health < diagnosis->health)
		return;
	if (health > diagnosis->health) {
		strv_clear(&diagnosis->details);
		strv_clear(&diagnosis->remedy);
	}
	diagnosis->health = health;
	if (!strv_has(&diagnosis->details, detail))
		strv_add(&diagnosis->details, detail);
	if (remedy)
		add_once(&diagnosis->remedy, remedy);
}

static void note_failure(struct diagnosis *diagnosis, const struct error *error)
{
	AUTO_FREE char *description = error_describe(error);

	note(diagnosis, HEALTH_FAILED, description, error->remedy);
}

static void note_fallback(struct checkup *checkup, const struct plan *plan, const char *sentence)
{
	const char *of_workspace = text_after(sentence, plan->workspace);
	AUTO_SURVEY struct survey host = { 0 };
	AUTO_FREE char *remedy = NULL;
	size_t i = 0;

	/* The reason comes last, and a path in front of it must not be taken for one. */
	while (!strstr(*sentence == '/' ? strrchr(sentence, ':') ?: sentence : sentence,
		       second_choices[i].phrase))
		i++;
	if (!second_choices[i].remedy) {
		survey_take(&host);
		remedy = remedy_for_sys(&host);
	}

	enum row row = of_workspace && text_after(of_workspace, " is ") ? ROW_WORKSPACE
									: second_choices[i].row;

	note(&checkup->items[row], HEALTH_FALLBACK, sentence, remedy ?: second_choices[i].remedy);
}

static void note_watcher(struct checkup *checkup, const struct attempts *attempts)
{
	if (!attempts->names_watched || attempts->addresses_watched)
		return;

	AUTO_FREE char *detail = xasprintf(
		"no nftables (%s): attempts by address are blocked, but neither named nor failed",
		strerror(attempts->unwatched_cause));

	note(&checkup->items[ROW_WATCHER], HEALTH_FALLBACK, detail,
	     "load the modules on the host: sudo modprobe -a nf_tables nft_log nfnetlink_log");
}

static void note_outcome(struct checkup *checkup, const struct plan *plan, struct outcome *outcome)
{
	AUTO_FREE char *workspace =
		xasprintf("%s (%s)", plan->workspace, outcome->workspace_mode ?: "the real one");
	enum row failed = outcome->error.what ? row_of_step[outcome->step] : ROW_COMMAND;
	/* The network is set up beside the mounts, so a failure there may come before any of it. */
	enum row untried = failed > ROW_SYS && failed < ROW_COMMAND ? ROW_SYS : failed;

	for (enum row row = 0; row < (outcome->exit_code ? untried : ROWS); row++)
		note(&checkup->items[row], HEALTH_OK, rows[row].when_ok ?: workspace, NULL);
	if (plan->settings->proc == PROC_HOST && failed > ROW_PROC)
		note(&checkup->items[ROW_PROC], HEALTH_FALLBACK,
		     "proc host: the command sees the host's processes and their arguments",
		     "leave that setting out where the host allows a fresh /proc");
	FOR_EACH(fallback, &outcome->fallbacks) {
		AUTO_FREE char *sentence = fallback_describe(fallback);

		note_fallback(checkup, plan, sentence);
	}
	note_watcher(checkup, &outcome->attempts);
	if (outcome->exit_code && !outcome->error.what && !outcome->exec_error.what) {
		error_set(&outcome->error, 0, "`belljar --version` ends with %d in the jar (%s)",
			  outcome->exit_code, verdict_name(outcome->verdict));
		error_remedy(&outcome->error, "to see why, run: belljar -- belljar --version");
	}
	if (outcome->exit_code)
		note_failure(&checkup->items[failed],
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
static int make_plan(struct plan *plan, struct settings *settings, const char *project,
		     struct error *error)
{
	AUTO_FREE char *self = fd_readlink(AT_FDCWD, "/proc/self/exe");
	char *const argv[] = { self ?: (char *)"belljar", (char *)"--version", NULL };

	if (plan_make(plan, &(struct invocation){ settings, argv, project }, error) == 0)
		return 0;
	if (project || settings->workspace.text || !plan->workspace || plan->home)
		return -1;
	plan_clear(plan);
	error_clear(error);
	settings->workspace.text = xstrdup("/tmp");
	settings->workspace_mode = WORKSPACE_EMPTY;
	return plan_make(plan, &(struct invocation){ settings, argv, project }, error);
}

static int try_jar(struct checkup *checkup, struct settings *settings, const char *project)
{
	AUTO_OUTCOME struct outcome outcome = { 0 };
	AUTO_PLAN struct plan plan = { 0 };
	bool had_workspace = settings->workspace.text;

	if (make_plan(&plan, settings, project, &outcome.error) < 0) {
		note_failure(&checkup->items[ROW_PLAN], &outcome.error);
		return 0;
	}
	supervise_silently(&plan, &outcome);
	note_outcome(checkup, &plan, &outcome);
	if (!had_workspace && settings->workspace.text)
		note(&checkup->items[ROW_WORKSPACE], HEALTH_FALLBACK,
		     "this folder is too wide to be one, so an empty one stood in",
		     "run belljar in a project's folder");
	return outcome.interrupted;
}

int doctor_examine(struct checkup *checkup, struct settings *settings, const char *project)
{
	for (enum row row = 0; row < ROWS; row++)
		LIST_ADD(checkup)->step = rows[row].name;

	int interrupted = try_jar(checkup, settings, project);

	if (interrupted || checkup->items[ROW_PROC].health != HEALTH_FAILED)
		return interrupted;
	/* That shows whether the remedy would help, and what else a container refuses. */
	settings->proc = PROC_HOST;
	return try_jar(checkup, settings, project);
}

void checkup_clear(struct checkup *checkup)
{
	FOR_EACH(diagnosis, checkup) {
		strv_clear(&diagnosis->details);
		strv_clear(&diagnosis->remedy);
	}
	free(checkup->items);
	*checkup = (struct checkup){ 0 };
}

bool checkup_is_fit(const struct checkup *checkup)
{
	FOR_EACH(diagnosis, checkup)
		if (diagnosis->health == HEALTH_FAILED)
			return false;
	return true;
}

const char *health_name(enum health health)
{
	static const char *const names[] = {
		[HEALTH_UNTRIED] = "untried",
		[HEALTH_OK] = "ok",
		[HEALTH_FALLBACK] = "fallback",
		[HEALTH_FAILED] = "failed",
	};

	return names[health];
}
