#include "cmd/rerun.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/process.h"
#include "base/say.h"
#include "base/text.h"
#include "batch/batch.h"
#include "cmd/reach.h"
#include "edits/edits.h"

/* A burst of saves has ended once it has been quiet for this long. */
#define QUIET (50 * MILLISECOND)
#define ENDLESS_BURST (5 * SECOND)
/* After Ctrl-C, the command has this long to end by itself. */
#define PATIENCE (2 * SECOND)

struct rerun {
	const struct options *options;
	int (*once)(const struct options *options);
	struct reach reach;
	struct edits edits;
	struct loop loop;
	struct loop_watch signals, reader;
	struct loop_timer quiet, patience;
	sigset_t mask; /* the caller's */
	char *cwd;
	struct termios modes;
	bool has_modes;

	pid_t child; /* 0 between runs */
	bool cancelled, told_of_limit;
	char *edited;	      /* the last edit that no run has seen, or NULL */
	uint64_t burst_began; /* 0 once the user has been told that it does not end */
	int ending;	      /* the signal that ends it all, or 0 */
};

#define SAY(self, ...) ((self)->options->quiet ? (void)0 : say(__VA_ARGS__))

static bool is_output(void *data, const char *path)
{
	const struct rerun *self = data;

	return self->reach.writes_all || reach_has(&self->reach, path);
}

static void cancel(void *data)
{
	struct rerun *self = data;

	if (self->child && !self->cancelled)
		kill(self->child, SIGTERM);
	self->cancelled = true;
}

static void on_edit(void *data, const char *path)
{
	struct rerun *self = data;

	if (self->ending)
		return;
	if (!self->quiet.deadline)
		self->burst_began = clock_now();
	if (self->burst_began && clock_now() - self->burst_began > ENDLESS_BURST) {
		SAY(self,
		    "still waiting, as %s keeps changing; if that is no source, have git ignore it",
		    reach_describe(&self->reach, path));
		self->burst_began = 0;
	}
	free(self->edited);
	self->edited = xstrdup(path);
	loop_timer_start(&self->loop, &self->quiet, QUIET);
	cancel(self);
}

/* The main loop then finds that the timer has stopped. */
static void on_quiet(void *data)
{
	(void)data;
}

static void reap(struct rerun *self)
{
	int status;

	if (!self->child || waitpid(self->child, &status, WNOHANG) != self->child)
		return;
	self->child = 0;
	/* A command that is cut short may leave the terminal raw. */
	if (self->has_modes && tcgetpgrp(STDIN_FILENO) == getpgrp())
		tcsetattr(STDIN_FILENO, TCSANOW, &self->modes);
	edits_end_busy(&self->edits);
	if (self->ending || self->cancelled)
		return;
	if (status)
		SAY(self, "failed with %d; waiting for an edit (Ctrl-C ends)",
		    process_exit_code(status));
	else
		SAY(self, "passed; waiting for an edit (Ctrl-C ends)");
}

static void end_by(struct rerun *self, int number)
{
	if (self->ending)
		cancel(self);
	else
		loop_timer_start(&self->loop, &self->patience, PATIENCE);
	self->ending = self->ending ?: number;
}

static void on_signal(void *data, uint32_t events)
{
	struct rerun *self = data;
	struct signalfd_siginfo info;

	(void)events;
	while (read(self->signals.fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD)
			continue;
		/* What the keyboard sends has reached the run already. */
		if (self->child && (info.ssi_code != SI_KERNEL || info.ssi_signo == SIGHUP))
			kill(self->child, (int)info.ssi_signo);
		end_by(self, (int)info.ssi_signo);
	}
	reap(self);
}

/* As in `belljar --watch -- make | head`. */
static void on_reader_gone(void *data, uint32_t events)
{
	struct rerun *self = data;

	(void)events;
	loop_watch(&self->loop, &self->reader, 0);
	end_by(self, SIGPIPE);
}

static int find_reach(const struct options *options, struct reach *reach, struct error *error)
{
	AUTO_CONFIG struct config config = { 0 };

	return config_load(&config, options->config, options->no_config, error)
		       ?: reach_find(reach, options, &config, error);
}

/* The edit may have been one of belljar.ini. If that is broken now, the run says so. */
static void renew_reach(struct rerun *self)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_REACH struct reach fresh = { 0 };

	if (find_reach(self->options, &fresh, &error) < 0)
		return;

	AUTO_FREE char *now = strv_join(&fresh.workspaces, "\n");
	AUTO_FREE char *before = strv_join(&self->reach.workspaces, "\n");
	bool moved = !streq(now, before);
	struct reach old = self->reach;

	if (moved)
		edits_close(&self->edits);
	self->reach = fresh;
	fresh = old;
	if (moved) {
		edits_open(&self->edits, clock_read(CLOCK_REALTIME));
	} else {
		/* The watched folders point at these. */
		fresh.workspaces = self->reach.workspaces;
		self->reach.workspaces = old.workspaces;
	}
}

static _Noreturn void child_main(struct rerun *self, pid_t parent)
{
	if (prctl(PR_SET_PDEATHSIG, SIGTERM) < 0 || getppid() != parent)
		_exit(EXIT_BELLJAR);
	fd_close(&self->edits.inotify.fd);
	fd_close(&self->signals.fd);
	loop_close(&self->loop);
	signal(SIGTERM, SIG_DFL);
	sigprocmask(SIG_SETMASK, &self->mask, NULL);
	_exit(self->once(self->options));
}

static int start_run(struct rerun *self, struct error *error)
{
	AUTO_FREE char *edited = TAKE(self->edited);
	pid_t parent = getpid();

	if (edited)
		SAY(self, "%s changed; running again", reach_describe(&self->reach, edited));
	/* A switch of branches may have deleted the folder, and made it anew. */
	if (self->cwd && chdir(self->cwd) < 0)
		say("cannot enter %s: %s", self->cwd, strerror(errno));
	self->cancelled = false;
	self->edits.busy = true;
	self->child = fork();
	if (self->child == 0)
		child_main(self, parent);
	if (self->child < 0) {
		error_set(error, errno, "cannot start the next run");
		return error_remedy(error, "check the free memory and `ulimit -u`");
	}
	if (edited)
		renew_reach(self);
	return 0;
}

static void tell_of_limit(struct rerun *self)
{
	if (!self->edits.refusal || self->edits.refusal == ENOENT || self->told_of_limit)
		return;
	self->told_of_limit = true;
	SAY(self,
	    "inotify has no room left, so edits are noticed more slowly; raise the sysctl fs.inotify.%s",
	    self->edits.refusal == ENOSPC ? "max_user_watches" : "max_user_instances");
}

static int check_options(const struct options *options, struct error *error)
{
	if (options->shell_on_failure) {
		error_set(error, 0,
			  "--watch would end the shell of --shell-on-failure at the next edit");
		return error_remedy(error, "leave out one of the two");
	}
	if (options->config && path_type(".", options->config) == S_IFIFO) {
		error_set(error, 0, "--watch reads the config for each run, and %s is a pipe",
			  options->config);
		return error_remedy(error, "save it as a file");
	}
	return 0;
}

static int open_loop(struct rerun *self, struct error *error)
{
	sigset_t set;

	caller_ending_signals(&set);
	sigaddset(&set, SIGCHLD);
	sigprocmask(SIG_BLOCK, &set, &self->mask);
	sigdelset(&self->mask, SIGTERM);
	self->signals = (struct loop_watch){ signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC),
					     on_signal, self };
	if (self->signals.fd < 0 || loop_open(&self->loop) < 0 ||
	    loop_watch(&self->loop, &self->signals, EPOLLIN) < 0)
		return error_set(error, errno, "cannot wait for edits");
	/* epoll refuses a file, which has no reader to lose. */
	loop_watch(&self->loop, &self->reader, EPOLLERR);
	self->has_modes = tcgetattr(STDIN_FILENO, &self->modes) == 0;
	return 0;
}

static int run_until_ended(struct rerun *self, struct error *error)
{
	for (bool due = true; self->child || !self->ending;
	     due = self->edited && !self->quiet.deadline) {
		tell_of_limit(self);
		if (due && !self->child && start_run(self, error) < 0)
			return -1;
		if (loop_step(&self->loop, true) < 0)
			return error_set(error, errno, "cannot wait for edits");
	}
	return 0;
}

void rerun_on_edits(const struct options *options, int (*once)(const struct options *options),
		    struct error *error)
{
	struct rerun self = {
		options,
		once,
		.edits = { &self.loop, &self.reach.workspaces, is_output, on_edit, &self },
		.reader = { STDOUT_FILENO, on_reader_gone, &self },
		.quiet = { on_quiet },
		.patience = { cancel, &self },
		.cwd = getcwd(NULL, 0),
	};

	if (check_options(options, error) == 0 && find_reach(options, &self.reach, error) == 0 &&
	    open_loop(&self, error) == 0) {
		if (self.reach.writes_all)
			SAY(&self,
			    "the command may write to the whole workspace, so only an edit between runs starts a new one");
		edits_open(&self.edits, UINT64_MAX);
		if (run_until_ended(&self, error) == 0) {
			process_suffer(self.ending);
			_exit(128 + self.ending);
		}
		edits_close(&self.edits);
	}
	free(self.edited);
	free(self.cwd);
	reach_clear(&self.reach);
}
