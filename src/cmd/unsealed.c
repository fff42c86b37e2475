#include "cmd/unsealed.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/process.h"
#include "batch/caller-state.h"
#include "outcome/outcome.h"

#define GRACE_PERIOD (5 * SECOND)

struct child {
	pid_t pid;
	bool has_group;
	uint64_t deadline; /* 0 for none */
	bool timed_out;
	int interrupted;
};

static void set_variables(const struct values *env)
{
	FOR_EACH(value, env) {
		const char *sign = strchr(value->text, '=');
		AUTO_FREE char *name = sign ? xstrndup(value->text, sign - value->text) : NULL;

		if (name)
			setenv(name, sign + 1, 1);
	}
}

/*
 * Only a group of its own lets a signal reach all that the shell started. On a terminal that would
 * cut a password prompt off from the keyboard, so there it takes a timeout to justify it.
 */
static int start(struct child *child, char *const *argv, const struct settings *settings,
		 const sigset_t *mask)
{
	child->has_group = settings->timeout || !caller_has_terminal();
	child->deadline = settings->timeout ? clock_now() + settings->timeout : 0;
	child->pid = fork();
	if (child->pid >= 0 && child->has_group)
		setpgid(child->pid, child->pid);
	if (child->pid)
		return child->pid;

	set_variables(&settings->env);
	sigprocmask(SIG_SETMASK, mask, NULL);
	execv(argv[0], argv);
	_exit(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE);
}

static void send_signal(const struct child *child, int number)
{
	kill(child->has_group ? -child->pid : child->pid, number);
	/* One that read from the terminal in the background is stopped, and would not notice. */
	if (child->has_group)
		kill(-child->pid, SIGCONT);
}

static void wait_for_event(struct child *child, const sigset_t *set)
{
	uint64_t now = clock_now();
	uint64_t left = child->deadline > now ? child->deadline - now : 0;
	const struct timespec limit = { (time_t)(left / SECOND), (long)(left % SECOND) };
	siginfo_t info;
	int number = sigtimedwait(set, &info, child->deadline ? &limit : NULL);

	if (number < 0 && errno == EAGAIN) {
		send_signal(child, child->timed_out ? SIGKILL : SIGTERM);
		child->timed_out = true;
		child->deadline = clock_now() + GRACE_PERIOD;
	} else if (number > 0 && number != SIGCHLD) {
		child->interrupted = number;
		if (child->has_group || info.si_code != SI_KERNEL)
			send_signal(child, number);
	}
}

int unsealed_run(char *const *argv, const struct settings *settings, struct error *error)
{
	struct child child = { 0 };
	sigset_t set, before;
	int status = 0;

	caller_ending_signals(&set);
	sigaddset(&set, SIGCHLD);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &set, &before);
	if (start(&child, argv, settings, &before) < 0)
		return error_set(error, errno, "cannot start %s", argv[0]);
	while (waitpid(child.pid, &status, WNOHANG) == 0)
		wait_for_event(&child, &set);
	sigprocmask(SIG_SETMASK, &before, NULL);

	if (child.timed_out) {
		send_signal(&child, SIGKILL);
		return EXIT_TIMEOUT;
	}
	return child.interrupted && !status ? 128 + child.interrupted : process_exit_code(status);
}
