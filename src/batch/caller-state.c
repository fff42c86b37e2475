#include "batch/caller-state.h"

#include <fcntl.h>

#include "base/fd.h"

bool caller_has_terminal(void)
{
	AUTO_CLOSE int fd = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	return fd >= 0;
}

void caller_ending_signals(sigset_t *set)
{
	struct sigaction hang_up;

	sigemptyset(set);
	sigaddset(set, SIGINT);
	sigaddset(set, SIGQUIT);
	sigaddset(set, SIGTERM);
	/* A signal that is ignored would arrive once it is blocked. */
	if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN)
		sigaddset(set, SIGHUP);
}
