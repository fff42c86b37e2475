#include "jar/host/set-aside.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/process.h"
#include "base/say.h"
#include "base/text.h"
#include "plan/git/guard.h"

#define SUFFIX ".from-jar"

static char *find_free_name(const char *path)
{
	char *name = xasprintf("%s" SUFFIX, path);
	struct stat st;

	for (unsigned int i = 2; lstat(name, &st) == 0; i++) {
		free(name);
		name = xasprintf("%s" SUFFIX "-%u", path, i);
	}
	return name;
}

static void set_aside(const struct plan *plan, const char *path, struct outcome *outcome)
{
	AUTO_FREE char *name = find_free_name(path);
	AUTO_FREE char *word = text_shell_word(path_below(path, plan->cwd) ?: path);
	AUTO_ERROR struct error error = { 0 };

	if (rename(path, name) < 0) {
		error_set(&error, errno, "cannot disarm the new %s", word);
		error_remedy(&error, "it decides what runs outside the jar: read it, or delete it");
		outcome_fail(outcome, &error);
		return;
	}
	strv_take(
		&outcome->hints,
		xasprintf(
			"the new %s would decide what runs outside the jar, and is now %s; to let the command make it, pass --write %s",
			word, path_name(name), word));
}

void set_aside_new_commands(const struct plan *plan, struct outcome *outcome)
{
	AUTO_STRV struct strv paths = { 0 };
	AUTO_ERROR struct error error = { 0 };

	if (guard_find_new(plan, &paths, &error) < 0)
		outcome_fail(outcome, &error);
	FOR_EACH(path, &paths)
		set_aside(plan, *path, outcome);
}

void set_aside_and_say(const struct plan *plan)
{
	AUTO_OUTCOME struct outcome outcome = { 0 };

	set_aside_new_commands(plan, &outcome);
	FOR_EACH(hint, &outcome.hints)
		say("%s", *hint);
	if (outcome.error.what)
		say_error(&outcome.error);
}

static _Noreturn void deputy_main(const struct plan *plan, const int *processes, size_t count)
{
	/* The other end of a pipe must notice when the command closes it. */
	close(STDIN_FILENO);
	close(STDOUT_FILENO);
	fd_close_others(processes, count);
	for (size_t i = 0; i < count; i++)
		TEMP_FAILURE_RETRY(poll(&(struct pollfd){ processes[i], POLLIN }, 1, -1));
	set_aside_and_say(plan);
	_exit(0);
}

pid_t set_aside_start_deputy(const struct plan *plan, int init, struct error *error)
{
	if (!guard_is_needed(plan))
		return 0;

	AUTO_CLOSE int own = (int)syscall(SYS_pidfd_open, getpid(), 0);
	pid_t deputy = own < 0 ? -1 : fork();

	if (deputy == 0)
		deputy_main(plan, (int[]){ own, init }, 2);
	if (deputy < 0)
		return error_set(error, errno, "cannot start the process that guards a write path");
	/* What kills belljar often kills its whole process group. */
	setpgid(deputy, deputy);
	return deputy;
}

void set_aside_end_deputy(pid_t deputy)
{
	if (deputy > 0 && kill(deputy, SIGKILL) == 0)
		process_wait(deputy);
}
