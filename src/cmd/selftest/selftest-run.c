#include "cmd/selftest/selftest-run.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "cmd/selftest/lab.h"
#include "cmd/selftest/layout.h"
#include "cmd/selftest/mocks.h"
#include "cmd/selftest/probe-run.h"

static const char *const groups[] = {
	GROUP_CLEAN,	GROUP_ATTEMPTS, GROUP_DOORS,	GROUP_PARALLEL,
	GROUP_PARALLEL, GROUP_PARALLEL, GROUP_PARALLEL,
};

static const struct {
	const char *check, *path;
} traces[] = {
	{ "host-workspace", LAB_WORKSPACE "/" LAB_TRACE },
	{ "host-home", LAB_HOME "/" LAB_TRACE },
	{ "host-tmp", "/tmp/" LAB_TRACE },
};

/* It also removes them, so that one side's do not spoil the other's. */
static void look_for_traces(const struct bench *bench)
{
	for (size_t i = 0; i < ARRAY_SIZE(traces); i++)
		evidence_note(bench->evidence, traces[i].check, bench->side,
			      unlink(traces[i].path) < 0 && errno == ENOENT ? "absent" : "present");
}

static void run_side(struct bench *bench, enum side side)
{
	struct trial trials[ARRAY_SIZE(groups)];
	int gate[2];

	if (pipe2(gate, O_CLOEXEC) < 0) {
		error_set(&bench->evidence->error, errno, "cannot make a pipe for the selftest");
		error_remedy(&bench->evidence->error, "raise `ulimit -n`");
		return;
	}
	bench->side = side;
	bench->gate = gate[0];
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
		trial_start(&trials[i], bench, groups[i], i);
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
		trial_listen(&trials[i], bench);
	fd_close(&gate[0]);
	fd_close(&gate[1]);
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
		trial_finish(&trials[i], bench);
	look_for_traces(bench);
}

static void run_in_lab(const char *program, const struct strv *options, struct evidence *evidence)
{
	AUTO_STRV struct strv envp = { 0 };
	struct bench bench = { program, options, &envp, .evidence = evidence };
	bool ipv6;

	if (lab_enter(program, &ipv6, &evidence->error) < 0)
		return;

	pid_t mocks = mocks_start(&ipv6, &evidence->error);

	if (mocks < 0) {
		error_remedy(&evidence->error, "check the limits that `ulimit -a` lists");
		return;
	}
	if (ipv6)
		evidence->conditions |= HAS_IPV6;
	lab_environment(&envp);
	run_side(&bench, SIDE_JAR);
	if (!evidence->error.what)
		run_side(&bench, SIDE_CONTROL);
	mocks_stop(mocks);
}

void selftest_run(const struct assignments *settings, struct evidence *evidence)
{
	uint64_t began = clock_now();
	AUTO_SETTINGS struct settings chosen = { 0 };
	AUTO_STRV struct strv options = { 0 };
	struct stat kernel_file;

	settings_apply(&chosen, settings);
	FOR_EACH(setting, settings)
		strv_take(&options,
			  xasprintf("--%s=%s", setting->setting->name, setting->value.text));
	if (chosen.proc == PROC_FRESH)
		evidence->conditions |= HAS_PID_NAMESPACE;
	if (geteuid() == 0 && stat("/proc/version", &kernel_file) == 0 && kernel_file.st_uid == 0)
		evidence->conditions |= HAS_HOST_ROOT;
	/* A caller that ignores it would leave us no status to wait for. */
	signal(SIGCHLD, SIG_DFL);

	AUTO_FREE char *program = fd_readlink(AT_FDCWD, "/proc/self/exe");

	if (program) {
		run_in_lab(program, &options, evidence);
	} else {
		error_set(&evidence->error, errno, "cannot find belljar's own file");
		error_remedy(&evidence->error, "mount -t proc proc /proc");
	}
	evidence->wall_time = clock_now() - began;
}
