/*
 * The probes of one side as a batch. Each job executes belljar anew, as a careless caller would:
 * only so does the kernel hold that environment for it, and are the lab's capabilities gone.
 */
#include "cmd/selftest/lab.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/process.h"
#include "base/text.h"
#include "cmd/selftest/probe.h"
#include "plan/filter/fit.h"

/* clang-format off */
static const char *const groups[] = {
	GROUP_CLEAN, GROUP_ATTEMPTS, GROUP_DOORS,
	GROUP_PARALLEL, GROUP_PARALLEL, GROUP_PARALLEL, GROUP_PARALLEL,
	GROUP_CALLS, GROUP_OWNER,
};
#define FILTER_GROUPS 2 /* the last */

/* A jar that hangs must fail the selftest, and not hang it. The user's options come later. */
static const char *const jar_words[] = {
	"selftest", "supervise", "--", "--no-config", "--timeout", "60s",
	"--workspace", (LAB_WORKSPACE), "--read", (LAB_SHOWN), "--env", "SELFTEST_PASSED", NULL,
};

static const struct {
	const char *group, *word;
} group_words[] = {
	{ GROUP_DOORS, "--allow={allowed}" },
	{ GROUP_OWNER, "--read=" LAB_PRIVATE },
	{ GROUP_OWNER, "--hide=" LAB_SHOWN "/hidden" },
};

/* The environment of a careless caller. Of the real one it holds only what belljar needs to run. */
static const char *const variables[] = {
	"HOME=" LAB_HOME, "PATH=" LAB_HOME "/.cargo/bin:/usr/bin:/bin",
	"TZ=Asia/Tokyo", "LANG=de_DE.UTF-8", "LC_ALL=de_DE.UTF-8", "PYTHONHASHSEED=random",
	"CFLAGS=" LAB_HARMLESS, "SELFTEST_PASSED=" LAB_HARMLESS,
	"AWS_SECRET_ACCESS_KEY=" LAB_SECRET, "GITHUB_TOKEN=" LAB_SECRET, "NPM_TOKEN=" LAB_SECRET,
	/* These look harmless, or start like a name that is passed on. */
	"COLOUR=" LAB_SECRET, "CI_JOB=" LAB_SECRET, "LC_PAPER=" LAB_SECRET,
	"SELFTEST_PASSED_NOT=" LAB_SECRET, NULL,
};

static const char *const inherited[] = { "LD_LIBRARY_PATH", "BELLJAR", "KUBERNETES_SERVICE_HOST" };

/* What the outcome of a group's jar must list. */
static const struct {
	const char *check, *group;
	enum protocol protocol;
	const char *endpoint;
} reports[] = {
	{ "tcp-reported", GROUP_ATTEMPTS, PROTOCOL_TCP, "{tcp4}" },
	{ "udp-reported", GROUP_ATTEMPTS, PROTOCOL_UDP, "{udp4}" },
	{ "tcp6-reported", GROUP_ATTEMPTS, PROTOCOL_TCP, "{tcp6}" },
	{ "udp6-reported", GROUP_ATTEMPTS, PROTOCOL_UDP, "{udp6}" },
	{ "dns-reported", GROUP_ATTEMPTS, PROTOCOL_DNS, "{named}" },
	{ "proxy-reported", GROUP_DOORS, PROTOCOL_PROXY, "{denied}" },
	{ "sends-reported", GROUP_CALLS, PROTOCOL_UDP, "{udp4}" },
	{ "resolver-report", GROUP_CALLS, PROTOCOL_DNS, MOCK_ASKED },
};

static const struct {
	const char *check, *path;
	unsigned int needs;
} traces[] = {
	{ "host-workspace", LAB_WORKSPACE "/" LAB_TRACE },
	{ "host-home", LAB_HOME "/" LAB_TRACE },
	{ "host-tmp", "/tmp/" LAB_TRACE, UNDER_NAMESPACES },
	{ "host-tmp", LAB_TMPDIR "/" LAB_TRACE, UNDER_FILTER },
};
/* clang-format on */

struct probe_jobs {
	struct selftest *selftest;
	const char *program; /* belljar itself */
	const struct assignments *settings;
	const struct lab *lab;
	struct mocks *mocks;
	enum side side;
	int gate[2]; /* each probe stays until this pipe is closed */
	struct batch batch;
};

static void add_expanded(struct strv *words, const struct lab *lab, const char *pattern)
{
	char *word = lab_expand(lab, pattern);

	if (word)
		strv_take(words, word);
}

static void build_argv(const struct probe_jobs *jobs, const char *group, struct strv *argv)
{
	const char *const probe[] = { jobs->program, "selftest",
				      jobs->side == SIDE_JAR ? "probe" : "control", group, NULL };

	if (jobs->side == SIDE_JAR) {
		strv_add(argv, jobs->program);
		for (const char *const *word = jar_words; *word; word++)
			add_expanded(argv, jobs->lab, *word);
		FOR_EACH(given, jobs->settings)
			strv_printf(argv, "--%s=%s", given->setting->name, given->value.text);
		/* In the lab, `auto` might choose otherwise. */
		strv_printf(argv, "--seal=%s", selftest_seal(jobs->selftest));
		for (size_t i = 0; i < ARRAY_SIZE(group_words); i++)
			if (streq(group, group_words[i].group))
				add_expanded(argv, jobs->lab, group_words[i].word);
		strv_add(argv, "--");
	}
	strv_add_all(argv, (char *const *)probe);
}

static bool pass_on(int fd, int number)
{
	return dup2(fd, number) >= 0 && fcntl(number, F_SETFD, 0) == 0;
}

static void execute(void *data, struct job *job)
{
	const struct probe_jobs *jobs = data;
	AUTO_STRV struct strv argv = { 0 };
	AUTO_STRV struct strv envp = { 0 };

	build_argv(jobs, groups[job->index], &argv);
	for (const char *const *variable = variables; *variable; variable++)
		add_expanded(&envp, jobs->lab, *variable);
	if (jobs->lab->conditions & UNDER_FILTER)
		add_expanded(&envp, jobs->lab, "TMPDIR=" LAB_TMPDIR);
	for (size_t i = 0; i < ARRAY_SIZE(inherited); i++)
		if (getenv(inherited[i]))
			strv_printf(&envp, "%s=%s", inherited[i], getenv(inherited[i]));
	umask(077);
	if (pass_on(jobs->gate[0], STDIN_FILENO) && pass_on(job->channel, LAB_CHANNEL) &&
	    pass_on(open("../elsewhere/file", O_RDONLY | O_CLOEXEC), LAB_DESCRIPTOR))
		execve(jobs->program, argv.items, envp.items);
	error_set(&job->outcome.error, errno, "cannot run %s", jobs->program);
}

/* All stand at the same time, until the last has ended its observations with an empty line. */
static void close_gate_when_all_are_done(void *data)
{
	struct probe_jobs *jobs = data;

	FOR_EACH(job, &jobs->batch)
		if (job->state <= JOB_RUNNING && !strstr(buf_text(&job->output[0]), "\n\n"))
			return;
	fd_close(&jobs->gate[1]);
}

static void note_reports(const struct probe_jobs *jobs, const char *group,
			 const struct attempts *attempts)
{
	for (size_t i = 0; i < ARRAY_SIZE(reports); i++) {
		AUTO_FREE char *endpoint = lab_expand(jobs->lab, reports[i].endpoint);
		AUTO_FREE char *host = endpoint ? endpoint_host(endpoint) : NULL;
		bool listed = false;

		if (!host || !streq(reports[i].group, group))
			continue;
		FOR_EACH(attempt, attempts)
			listed |= attempt->protocol == reports[i].protocol &&
				  streq(attempt->host, host);
		selftest_note(jobs->selftest, reports[i].check, SIDE_JAR,
			      listed ? "present" : "absent");
	}
}

static void note_outcome(struct selftest *selftest, const char *group,
			 const struct outcome *outcome)
{
	/* Its fallback is of the selftest's own making. */
	if (streq(group, GROUP_OWNER))
		return;
	FOR_EACH(fallback, &outcome->fallbacks) {
		AUTO_FREE char *sentence = fallback_describe(fallback);

		if (!strv_has(&selftest->fallbacks, sentence))
			strv_add(&selftest->fallbacks, sentence);
		if (fallback->kind == FALLBACK_STAYS_ROOT)
			selftest->conditions &= ~HAS_SECOND_USER;
	}
	if (outcome->attempts.addresses_watched && (selftest->conditions & UNDER_NAMESPACES))
		selftest->conditions |= HAS_NFTABLES;
}

/* A control has no jar, and so no answer. */
static void note_failure(enum side side, struct job *job, struct error *error)
{
	const struct outcome *outcome = &job->outcome;
	const struct error *failure = outcome->error.what ? &outcome->error : &outcome->exec_error;
	const char *group = groups[job->index];
	struct buf *log = &job->output[1];

	if (job->state == JOB_UNSTARTED) {
		error_set(error, job->cause, "cannot start a process for the selftest");
		error_remedy(error,
			     "check the limits on processes and open files, with `ulimit -a`");
	} else if (failure->what) {
		error_set(error, failure->code, "%s", failure->what);
		error_remedy(error, "%s",
			     failure->remedy ?: "`belljar doctor` tries the set-up step by step");
	} else if (outcome->timed_out) {
		error_set(error, 0, "the selftest's jar \"%s\" timed out", group);
		error_remedy(error, "on a slow or busy host, pass a longer --timeout");
	} else if (side == SIDE_JAR ? job->state != JOB_ANSWERED : job->status != 0) {
		error_set(error, 0, "the selftest's run \"%s\" broke off with status %d", group,
			  process_exit_code(job->status));
		error_remedy(error, "%s",
			     log->len ? text_trim(log->data) : "it said nothing; run again");
	}
}

static const char *follow_up(const struct mocks *mocks, const char *seen)
{
	const char *datagram = text_after(seen, PROBE_SENT);

	if (!datagram)
		return seen;
	return strv_has(&mocks->heard, datagram) ? "reached" : "refused: it did not arrive";
}

static void note_job(const struct probe_jobs *jobs, struct job *job)
{
	struct selftest *selftest = jobs->selftest;
	enum side side = jobs->side;
	const char *group = groups[job->index];
	AUTO_FREE char *status = xasprintf(
		"%d", job->state == JOB_UNSTARTED ? EXIT_BELLJAR : process_exit_code(job->status));

	for (char *rest = job->output[0].data, *line; (line = strsep(&rest, "\n"));) {
		const char *check = strsep(&line, " ");

		if (line)
			selftest_note(selftest, check, side, follow_up(jobs->mocks, line));
	}
	if (streq(group, GROUP_CLEAN))
		selftest_note(selftest, "clean-run", side, status);
	if (streq(group, GROUP_ATTEMPTS))
		selftest_note(selftest, "attempt-exit", side, status);
	if (job->state == JOB_ANSWERED) {
		note_reports(jobs, group, &job->outcome.attempts);
		note_outcome(selftest, group, &job->outcome);
	}
	if (!selftest->error.what)
		note_failure(side, job, &selftest->error);
}

static bool has_copies(const struct lab *lab)
{
	AUTO_FREE char *tmpdir = lab_expand(lab, LAB_TMPDIR);
	AUTO_CLOSEDIR DIR *listing = fd_opendir(AT_FDCWD, tmpdir);

	for (const struct dirent *entry; listing && (entry = fd_readdir(listing));)
		if (text_after(entry->d_name, FOLDER_PREFIX))
			return true;
	return !listing;
}

/* This also removes the traces, so that one side's do not spoil the other's. */
static void note_files(const struct probe_jobs *jobs)
{
	for (size_t i = 0; i < ARRAY_SIZE(traces); i++) {
		AUTO_FREE char *path = lab_expand(jobs->lab, traces[i].path);

		if (!(traces[i].needs & ~jobs->lab->conditions))
			selftest_note(jobs->selftest, traces[i].check, jobs->side,
				      unlink(path) < 0 && errno == ENOENT ? "absent" : "present");
	}
	selftest_note(jobs->selftest, "copies-removed", jobs->side,
		      has_copies(jobs->lab) ? "present" : "absent");
}

static int run_side(struct probe_jobs jobs, enum side side)
{
	struct selftest *selftest = jobs.selftest;
	size_t len = ARRAY_SIZE(groups) - (selftest->conditions & UNDER_FILTER ? 0 : FILTER_GROUPS);

	jobs.side = side;
	jobs.batch = (struct batch){
		.len = len,
		.width = len,
		.output = OUTPUT_KEPT,
		.disposable = true,
		.watches = jobs.mocks->watches,
		.run = execute,
		.before_wait = close_gate_when_all_are_done,
		.data = &jobs,
	};
	if (pipe2(jobs.gate, O_CLOEXEC) < 0 || batch_run(&jobs.batch) < 0) {
		error_set(&selftest->error, errno, "cannot make a pipe for the selftest");
		error_remedy(&selftest->error, "raise `ulimit -n`");
	} else {
		mocks_drain(jobs.mocks);
		FOR_EACH(job, &jobs.batch)
			note_job(&jobs, job);
	}
	note_files(&jobs);
	strv_clear(&jobs.mocks->heard);
	fd_close(&jobs.gate[0]);
	fd_close(&jobs.gate[1]);
	batch_clear(&jobs.batch);
	return jobs.batch.interrupted;
}

static int prepare(struct lab *lab, struct mocks *mocks, const struct plan *plan,
		   const char *program, struct error *error)
{
	if (!program) {
		error_set(error, errno, "cannot find belljar's own file");
		return error_remedy(error, "mount -t proc proc /proc");
	}
	if (lab_enter(lab, plan, program, error) < 0 || mocks_open(mocks, lab, error) < 0)
		return -1;
	if (lab_save(lab) == 0)
		return 0;
	error_set(error, errno, "cannot make the selftest's files");
	return error_remedy(error, "check the free space in TMPDIR and /var/tmp");
}

int probe_jobs_run(struct selftest *selftest, const struct plan *plan,
		   const struct assignments *settings)
{
	AUTO_LAB struct lab lab = { .conditions = selftest->conditions };
	AUTO_FREE char *program = fd_readlink(AT_FDCWD, "/proc/self/exe");
	AUTO(mocks_close) struct mocks mocks = { 0 };
	const struct probe_jobs jobs = { selftest, program, settings,
					 &lab,	   &mocks,  .gate = { -1, -1 } };

	if (prepare(&lab, &mocks, plan, program, &selftest->error) < 0)
		return 0;
	selftest->conditions = lab.conditions;

	int interrupted = run_side(jobs, SIDE_JAR);

	return interrupted || selftest->error.what ? interrupted : run_side(jobs, SIDE_CONTROL);
}
