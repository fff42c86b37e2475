#include "cmd/unsealed.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/libc.h"
#include "base/process.h"
#include "base/program.h"
#include "batch/batch.h"

#define GRACE_PERIOD (5 * SECOND)

struct unsealed_command {
	pid_t pid;
	bool has_group;
	uint64_t deadline; /* 0 for none */
	bool timed_out;
	struct leaks *running; /* gets what was at work then */
	int interrupted;
};

/*
 * Only a group of its own lets a signal reach all that the shell started. On a terminal that would
 * cut a password prompt off from the keyboard, so there it takes a timeout to justify it.
 */
static int start(struct unsealed_command *child, char *const *argv, const struct settings *settings)
{
	sigset_t none;

	child->has_group = settings->timeout || !caller_has_terminal();
	child->deadline = settings->timeout ? clock_now() + settings->timeout : 0;
	child->pid = fork();
	if (child->pid >= 0 && child->has_group)
		setpgid(child->pid, child->pid);
	if (child->pid)
		return child->pid;

	FOR_EACH(value, &settings->env)
		if (strchr(value->text, '='))
			putenv(value->text);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	libc_execvp(argv[0], argv);
	_exit(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE);
}

static void send_signal(const struct unsealed_command *child, int number)
{
	kill(child->has_group ? -child->pid : child->pid, number);
	/* One that read from the terminal in the background is stopped, and would not notice. */
	if (child->has_group)
		kill(-child->pid, SIGCONT);
}

static void note_running(struct leaks *running)
{
	AUTO_CLOSE int proc = open("/proc", O_PATH | O_CLOEXEC);
	struct processes processes = process_list_descendants();

	FOR_EACH(process, &processes)
		if (process->info.state != 'Z')
			*LIST_ADD(running) =
				(struct leak){ process->pid, program_complete(proc, process->pid,
									      process->info.name) };
	free(processes.items);
}

static void wait_for_event(struct unsealed_command *child, const sigset_t *set)
{
	uint64_t now = clock_now();
	uint64_t left = child->deadline > now ? child->deadline - now : 0;
	const struct timespec limit = { (time_t)(left / SECOND), (long)(left % SECOND) };
	siginfo_t info;
	int number = sigtimedwait(set, &info, child->deadline ? &limit : NULL);

	if (number < 0 && errno == EAGAIN) {
		if (!child->timed_out)
			note_running(child->running);
		send_signal(child, child->timed_out ? SIGKILL : SIGTERM);
		child->timed_out = true;
		child->deadline = clock_now() + GRACE_PERIOD;
	} else if (number > 0 && number != SIGCHLD) {
		child->interrupted = number;
		if (child->has_group || info.si_code != SI_KERNEL)
			send_signal(child, number);
	}
}

int unsealed_run(char *const *argv, const struct settings *settings, struct leaks *running,
		 struct error *error)
{
	struct unsealed_command child = { .running = running };
	sigset_t set, before;
	int status = 0;

	caller_ending_signals(&set);
	sigaddset(&set, SIGCHLD);
	sigprocmask(SIG_BLOCK, &set, &before);
	if (start(&child, argv, settings) < 0)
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
