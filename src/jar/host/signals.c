#include "jar/host/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/process.h"

static const int ending[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
static const int faults[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE };

static bool is_ignored(int number)
{
	struct sigaction action;

	return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

int signals_open(struct signals *signals, struct error *error)
{
	sigset_t set;

	sigfillset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		sigdelset(&set, faults[i]);
	if (is_ignored(SIGHUP))
		sigdelset(&set, SIGHUP);
	if (sigprocmask(SIG_SETMASK, &set, NULL) == 0)
		signals->fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	if (signals->fd < 0) {
		error_set(error, errno, "cannot take over the signals");
		return error_remedy(error, "check the limit on open files, with `ulimit -n`");
	}
	signals->terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	signals->foreground = signals->terminal >= 0 && tcgetpgrp(signals->terminal) == getpgrp();
	return 0;
}

void signals_close(struct signals *signals)
{
	/* A shell in the jar cannot hand the terminal back: our group has no number there. */
	if (signals->foreground) {
		pid_t holder = tcgetpgrp(signals->terminal);

		if (holder > 0 && holder != getpgrp() && kill(-holder, 0) < 0 && errno == ESRCH)
			tcsetpgrp(signals->terminal, getpgrp());
	}
	fd_close(&signals->terminal);
	fd_close(&signals->fd);
}

void signals_take_terminal(const struct signals *signals)
{
	if (signals->terminal >= 0)
		tcsetpgrp(signals->terminal, getpgrp());
}

static bool ends(int number)
{
	for (size_t i = 0; i < ARRAY_SIZE(ending); i++)
		if (ending[i] == number)
			return true;
	return false;
}

bool signals_next(struct signals *signals, struct caught *caught)
{
	struct signalfd_siginfo info;

	/* A failed write of our own raises SIGPIPE or SIGXFSZ. */
	do {
		if (read(signals->fd, &info, sizeof(info)) != sizeof(info))
			return false;
	} while (info.ssi_signo == SIGCHLD || (pid_t)info.ssi_pid == getpid());

	int number = (int)info.ssi_signo;
	bool stops = number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
	/* A terminal signals the whole group, but tells only the session's leader of a hang-up. */
	bool from_terminal = signals->terminal >= 0 && info.ssi_code == SI_KERNEL &&
			     (stops || number == SIGINT || number == SIGQUIT ||
			      number == SIGWINCH || (number == SIGHUP && getsid(0) != getpid()));

	if (stops || number == SIGCONT)
		signals->asked_to_stop = stops;
	*caught = (struct caught){ number, ends(number), from_terminal && number == SIGINT,
				   !from_terminal };
	return true;
}

static bool is_pending(int number)
{
	sigset_t pending;

	return sigpending(&pending) == 0 && sigismember(&pending, number);
}

void signals_follow_stop(struct signals *signals, int number)
{
	/*
	 * To raise a stop signal cancels a waiting SIGCONT, which the command would then never get.
	 * It does so even for a session's leader, whom only SIGSTOP can stop.
	 */
	if (is_pending(SIGCONT) || (number != SIGSTOP && getsid(0) == getpid()))
		return;
	/* Whoever sent SIGSTOP to the command alone will send SIGCONT to it alone, not to us. */
	if (signals->asked_to_stop || (signals->terminal >= 0 && number != SIGSTOP))
		process_suffer(number);
}

bool signals_end_pending(void)
{
	sigset_t pending;

	if (sigpending(&pending) < 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(ending); i++)
		if (sigismember(&pending, ending[i]))
			return true;
	return false;
}

bool signals_or_deadline(uint64_t deadline)
{
	return signals_end_pending() || (deadline && clock_now() >= deadline);
}
