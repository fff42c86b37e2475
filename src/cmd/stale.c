#include "cmd/stale.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/process.h"
#include "base/say.h"
#include "cmd/reach.h"
#include "edits/edits.h"

/* Most runs are over by then, and pay for no walk through the workspace. */
static const struct timespec delay = { .tv_nsec = 300 * MILLISECOND };

struct stale {
	struct reach reach;
	bool by_hand;
};

static bool is_output(void *data, const char *path)
{
	return reach_has(&((const struct stale *)data)->reach, path);
}

static void on_edit(void *data, const char *path)
{
	const struct stale *self = data;

	/* A jar that is just ending has outlived nothing: `| tee log` closes its file then. */
	nanosleep(&delay, NULL);
	say("%s changed on the host, and this jar may not see that; %s%s",
	    reach_describe(&self->reach, path),
	    self->by_hand ? "start a new shell" : "pass --watch for a fresh jar after each edit",
	    self->reach.writes_at_once ? ", or pass --write . to share the real files"
				       : " (here, even --write . may give a copy)");
	_exit(0);
}

static _Noreturn void child_main(const struct options *options, const struct config *config,
				 bool by_hand, uint64_t since)
{
	struct stale self = { { .exact = true }, by_hand };
	struct error error = { 0 };
	struct loop loop;
	struct edits edits = { &loop,	    &self.reach.workspaces, is_output, on_edit, &self,
			       .busy = true };

	nanosleep(&delay, NULL);
	if (reach_find(&self.reach, options, config, &error) < 0 ||
	    (self.reach.writes_all && self.reach.writes_at_once) || loop_open(&loop) < 0)
		_exit(0);
	edits_open(&edits, since);
	while (loop_step(&loop, true) == 0)
		continue;
	_exit(0);
}

/* Whoever is at the other end of a pipe must see it when the command closes that. */
static void let_pipes_go(void)
{
	struct stat st;

	fd_close_others(NULL, 0);
	for (int fd = STDIN_FILENO; fd < STDERR_FILENO; fd++)
		if (fstat(fd, &st) == 0 && !S_ISREG(st.st_mode))
			dup2(STDERR_FILENO, fd);
}

pid_t stale_start(const struct options *options, const struct config *config, bool by_hand)
{
	if (options->watch || options->quiet || !isatty(STDERR_FILENO))
		return 0;

	uint64_t since = clock_read(CLOCK_REALTIME);
	pid_t parent = getpid(), child = fork();
	sigset_t all;

	if (child)
		return MAX(child, 0);
	/* The keyboard's signals are the command's. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
		_exit(0);
	let_pipes_go();
	child_main(options, config, by_hand, since);
}

void stale_silence(pid_t child)
{
	if (child)
		kill(child, SIGKILL);
}

void stale_end(pid_t child)
{
	stale_silence(child);
	if (child)
		process_wait(child);
}
