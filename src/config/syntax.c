#include "config/syntax.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/process.h"

/* Without braces around the text, a shell lets the end of its input close a here-document. */
#define FIRST_LINE "{ :\n"
#define LAST_LINE "\n} # the end of belljar's question\n"

/* Returns the wait status of a shell that parses @input, and copies what it reads to @echo. */
static int parse(int input, int echo)
{
	char *const argv[] = { (char *)"sh", (char *)"-nv", NULL }, *const no_variables[] = {
		NULL
	};
	posix_spawn_file_actions_t actions;
	struct sigaction callers;
	pid_t pid = -1;

	/* If the caller left SIGCHLD ignored, the kernel would throw the status away. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &callers);
	posix_spawn_file_actions_init(&actions);
	errno = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO) ?:
			posix_spawn_file_actions_adddup2(&actions, echo, STDERR_FILENO) ?:
			posix_spawn(&pid, SYNTAX_SHELL, &actions, NULL, argv, no_variables);

	int status = errno ? -1 : process_wait(pid);

	posix_spawn_file_actions_destroy(&actions);
	sigaction(SIGCHLD, &callers, NULL);
	return status;
}

int syntax_ask_shell(const char *text, struct error *error)
{
	AUTO_FREE char *question = xasprintf(FIRST_LINE "%s" LAST_LINE, text);
	AUTO_CLOSE int input = memfd_create("question", MFD_CLOEXEC);
	AUTO_CLOSE int echo = input < 0 ? -1 : memfd_create("echo", MFD_CLOEXEC);
	AUTO_BUF struct buf echoed = { 0 };
	int status = -1;

	if (echo < 0 || fd_write_all(input, question, strlen(question)) < 0 ||
	    lseek(input, 0, SEEK_SET) < 0 || (status = parse(input, echo)) < 0 ||
	    WIFSIGNALED(status) || lseek(echo, 0, SEEK_SET) < 0 ||
	    fd_read_all(echo, 16 << 20, &echoed) < 0) {
		error_set(error, status > 0 && WIFSIGNALED(status) ? 0 : errno,
			  "cannot have " SYNTAX_SHELL " check the syntax of run");
		return error_remedy(error, "see that `" SYNTAX_SHELL " -n` works, and run again");
	}
	if (status == 0)
		return SYNTAX_WHOLE;
	/* A shell reads no further than the line of its first error. */
	return strstr(buf_text(&echoed), LAST_LINE) ? SYNTAX_OPEN : SYNTAX_BROKEN;
}
