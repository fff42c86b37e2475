#include "base/process.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"

int process_read(int proc, pid_t pid, struct process_info *info)
{
	AUTO_FREE char *path = xasprintf("%d/stat", pid);
	AUTO_FREE char *line = file_read(proc, path, 4096);

	if (!line)
		return -1;

	/* "PID (NAME) STATE PARENT ...", where the name may hold anything, brackets too. */
	const char *open = strchr(line, '('), *close = strrchr(line, ')');

	if (!open || !close || close < open || strlen(close) < sizeof(") S 1") - 1) {
		errno = ESRCH;
		return -1;
	}
	snprintf(info->name, sizeof(info->name), "%.*s", (int)(close - open - 1), open + 1);
	info->state = close[2];
	info->parent = (pid_t)strtol(close + 3, NULL, 10);
	return 0;
}

static pid_t lend_memory(int (*function)(void *data), void *data, int flags, int *pidfd)
{
	/* Mapping and unmapping one each time would cost as much as the child. */
	static alignas(16) char stack[64 << 10];

	return clone(function, stack + sizeof(stack), flags | CLONE_VM | SIGCHLD, data, pidfd);
}

pid_t process_spawn(int (*function)(void *data), void *data, int flags)
{
	return lend_memory(function, data, flags | CLONE_VFORK, NULL);
}

pid_t process_spawn_watched(int (*function)(void *data), void *data, int flags, int *pidfd)
{
	return lend_memory(function, data, flags | CLONE_PIDFD, pidfd);
}

int process_wait(pid_t pid)
{
	int status;

	return TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0 ? -1 : status;
}

int process_exit_code(int status)
{
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void process_suffer(int number)
{
	sigset_t set, old;

	sigemptyset(&set);
	sigaddset(&set, number);
	signal(number, SIG_DFL);
	kill(getpid(), number);
	sigprocmask(SIG_UNBLOCK, &set, &old);
	sigprocmask(SIG_SETMASK, &old, NULL);
}
