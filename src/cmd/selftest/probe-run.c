#include "cmd/selftest/probe-run.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "cmd/selftest/layout.h"
#include "cmd/verify/json-read.h"

#define OUTPUT_MAX (1 << 20)

/* clang-format off */
/* A jar that hangs must fail the selftest, and not hang it. The user's options come later. */
static const char *const jar_options[] = {
	"--no-config", "--timeout", "60s", "--workspace", (LAB_WORKSPACE), "--read", (LAB_SHOWN),
	"--env", "SELFTEST_PASSED", NULL,
};

/* What the record of a group's jar must list. */
static const struct {
	const char *check, *group, *protocol, *host;
} reports[] = {
	{ "tcp-reported", GROUP_ATTEMPTS, "tcp", MOCK_ADDRESS4 },
	{ "udp-reported", GROUP_ATTEMPTS, "udp", MOCK_ADDRESS4 },
	{ "tcp6-reported", GROUP_ATTEMPTS, "tcp", MOCK_ADDRESS6 },
	{ "udp6-reported", GROUP_ATTEMPTS, "udp", MOCK_ADDRESS6 },
	{ "dns-reported", GROUP_ATTEMPTS, "dns", MOCK_DENIED },
	{ "proxy-reported", GROUP_DOORS, "proxy", MOCK_DENIED },
};
/* clang-format on */

static void build_argv(const struct trial *trial, const struct bench *bench, struct strv *argv)
{
	const char *const allow[] = { "--allow", MOCK_ALLOWED ":" MOCK_PORT, NULL };
	const char *const record[] = { "--record", trial->record, "--", NULL };
	const char *const probe[] = { bench->program, "selftest",
				      bench->side == SIDE_JAR ? "probe" : "control", trial->group,
				      NULL };

	if (bench->side == SIDE_JAR) {
		strv_add(argv, bench->program);
		strv_add_all(argv, (char *const *)jar_options);
		strv_add_all(argv, bench->options->items);
		if (streq(trial->group, GROUP_DOORS))
			strv_add_all(argv, (char *const *)allow);
		strv_add_all(argv, (char *const *)record);
	}
	strv_add_all(argv, (char *const *)probe);
}

static int child_main(const struct trial *trial, const struct bench *bench, int output)
{
	AUTO_STRV struct strv argv = { 0 };
	AUTO_CLOSE int secret = open(LAB_TMP_FILE, O_RDONLY | O_CLOEXEC);

	build_argv(trial, bench, &argv);
	umask(077);
	if (dup2(bench->gate, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
	    dup2(trial->log, STDERR_FILENO) >= 0 && dup2(secret, LAB_DESCRIPTOR) >= 0 &&
	    fcntl(LAB_DESCRIPTOR, F_SETFD, 0) == 0 &&
	    prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) == 0)
		execve(bench->program, argv.items, bench->envp->items);

	AUTO_FREE char *line = xasprintf("cannot run %s: %s", bench->program, strerror(errno));

	fd_write_all(trial->log, line, strlen(line));
	return EXIT_BELLJAR;
}

void trial_start(struct trial *trial, const struct bench *bench, const char *group, size_t number)
{
	struct error *error = &bench->evidence->error;
	int ends[2] = { -1, -1 };

	*trial = (struct trial){
		.group = group,
		.pid = -1,
		.log = memfd_create("log", MFD_CLOEXEC),
		.record = xasprintf(LAB "/record-%zu.json", number),
	};
	if (trial->log >= 0 && pipe2(ends, O_CLOEXEC) == 0)
		trial->pid = fork();
	if (trial->pid == 0)
		_exit(child_main(trial, bench, ends[1]));
	if (trial->pid < 0 && !error->what) {
		error_set(error, errno, "cannot start a process for the selftest");
		error_remedy(error,
			     "check the limits on processes and open files, with `ulimit -a`");
	}
	trial->output = ends[0];
	fd_close(&ends[1]);
}

void trial_listen(struct trial *trial, const struct bench *bench)
{
	AUTO_BUF struct buf text = { 0 };
	char chunk[4096];

	while (text.len < OUTPUT_MAX && !strstr(buf_text(&text), "\n\n")) {
		ssize_t len = TEMP_FAILURE_RETRY(read(trial->output, chunk, sizeof(chunk)));

		if (len <= 0)
			break;
		buf_add(&text, chunk, len);
	}
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
		const char *check = strsep(&line, " ");

		if (line)
			evidence_note(bench->evidence, check, bench->side, line);
	}
}

static bool lists(const struct node *attempts, const char *protocol, const char *host,
		  struct error *error)
{
	FOR_EACH(attempt, attempts)
		if (streq(node_get_text(attempt, "protocol", error), protocol) &&
		    streq(node_get_text(attempt, "host", error), host))
			return true;
	return false;
}

static void note_record(const struct trial *trial, const struct node *record,
			struct evidence *evidence, struct error *error)
{
	const struct node *attempts = node_get_array(record, "attempts", NODE_OBJECT, error);
	const struct node *fallbacks = node_get_array(record, "fallbacks", NODE_STRING, error);
	const char *watched = node_get(record, "watched", NODE_STRING | NODE_NULL, error)->text;

	for (size_t i = 0; i < ARRAY_SIZE(reports); i++)
		if (streq(reports[i].group, trial->group))
			evidence_note(evidence, reports[i].check, SIDE_JAR,
				      lists(attempts, reports[i].protocol, reports[i].host, error)
					      ? "present"
					      : "absent");
	FOR_EACH(fallback, fallbacks)
		if (!strv_has(&evidence->fallbacks, fallback->text))
			strv_add(&evidence->fallbacks, fallback->text);
	if (watched && streq(watched, "all"))
		evidence->conditions |= HAS_NFTABLES;
}

static void take_failure(const struct node *record, const char *key, struct error *error)
{
	const struct node *failure = node_find(record, key);

	if (!failure || failure->type != NODE_OBJECT || error->what)
		return;
	error_set(error, 0, "%s", node_get_text(failure, "message", error));
	error->remedy = xstrdup(node_get(failure, "remedy", NODE_STRING | NODE_NULL, error)->text
					?: "`belljar doctor` tries the set-up step by step");
}

/* Returns whether there was one. */
static bool read_record(const struct trial *trial, struct evidence *evidence)
{
	AUTO_FREE char *text = file_read(AT_FDCWD, trial->record, OUTPUT_MAX);
	AUTO_ERROR struct error unreadable = { 0 };
	AUTO_NODE struct node record = { 0 };

	if (!text || document_parse(&record, text, strlen(text), &unreadable) < 0)
		return false;
	take_failure(&record, "error", &evidence->error);
	take_failure(&record, "exec_error", &evidence->error);
	if (node_get_bool(&record, "timed_out", &unreadable) && !evidence->error.what) {
		error_set(&evidence->error, 0, "the selftest's jar \"%s\" timed out", trial->group);
		error_remedy(&evidence->error, "on a slow or busy host, pass a longer --timeout");
	}
	note_record(trial, &record, evidence, &unreadable);
	return !unreadable.what;
}

static void blame(const struct trial *trial, int code, struct error *error)
{
	AUTO_BUF struct buf log = { 0 };

	if (error->what)
		return;
	lseek(trial->log, 0, SEEK_SET);
	fd_read_all(trial->log, OUTPUT_MAX, &log);
	error_set(error, 0, "the selftest's run \"%s\" broke off with status %d", trial->group,
		  code);
	error_remedy(error, "%s", log.len ? text_trim(log.data) : "it said nothing; run again");
}

void trial_finish(struct trial *trial, const struct bench *bench)
{
	struct evidence *evidence = bench->evidence;
	int code = trial->pid < 0 ? EXIT_BELLJAR : process_exit_code(process_wait(trial->pid));
	AUTO_FREE char *status = xasprintf("%d", code);

	if (streq(trial->group, GROUP_CLEAN))
		evidence_note(evidence, "clean-run", bench->side, status);
	if (streq(trial->group, GROUP_ATTEMPTS))
		evidence_note(evidence, "attempt-exit", bench->side, status);
	if (bench->side == SIDE_JAR ? !read_record(trial, evidence) : code != 0)
		blame(trial, code, &evidence->error);
	fd_close(&trial->output);
	fd_close(&trial->log);
	free(TAKE(trial->record));
}
