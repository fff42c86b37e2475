#include "jar/init/command.h"

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/landlock.h"
#include "base/libc.h"
#include "base/process.h"

#define STACK_SIZE (48 << 10)

static int found_group(const void *data)
{
	(void)data;
	return setpgid(0, 0);
}

/*
 * A group of its own keeps `kill 0` from the caller's processes. The command must not lead it,
 * or setsid() would fail for it; so a child founds the group, and is gone before the exec.
 */
static int enter_new_group(struct command *command)
{
	command->group = process_call(found_group, NULL);
	if (command->group < 0 || setpgid(0, command->group) < 0)
		return -1;
	return process_result(command->group);
}

int command_reset_signals(void)
{
	/* All zeroes is SIG_DFL. glibc's wrapper would skip the two signals that it reserves. */
	const unsigned long action[8] = { 0 };

	for (int number = 1; number < NSIG; number++)
		if (number != SIGKILL && number != SIGSTOP &&
		    syscall(SYS_rt_sigaction, number, action, NULL, NSIG / 8) < 0)
			return -1;
	return 0;
}

/* The terminal sent these to the group before the command was in it. Nobody else will pass them. */
static void catch_up(const sigset_t *missed)
{
	static const int from_terminal[] = { SIGHUP, SIGINT, SIGQUIT };

	for (size_t i = 0; i < ARRAY_SIZE(from_terminal); i++)
		if (sigismember(missed, from_terminal[i]))
			kill(getpid(), from_terminal[i]);
}

/* Were it to stop before the exec, init would wait in vfork(), and could pass on no SIGCONT. */
static void forget_stops(void)
{
	sigset_t stops;

	sigemptyset(&stops);
	sigaddset(&stops, SIGTSTP);
	sigaddset(&stops, SIGTTIN);
	sigaddset(&stops, SIGTTOU);
	while (sigtimedwait(&stops, NULL, &(struct timespec){ 0 }) > 0)
		;
}

/* Confines this process's signals to itself and its descendants, where no pid namespace does. */
static int scope_signals(void)
{
	struct ruleset ruleset;

	/* With no rule on files, Landlock still allows mounts, and so nested jars. */
	if (ruleset_open(&ruleset, 0, SCOPE_SIGNALS) < 0)
		return -1;

	AUTO_CLOSE int fd = ruleset.fd;

	return ruleset_enforce(fd);
}

static int confine(struct command *command)
{
	const struct confinement *confinement = command->confinement;

	if (confinement->ruleset >= 0 && ruleset_enforce(confinement->ruleset) < 0)
		return -1;
	if (confinement->ruleset < 0 && command->shares_pids && scope_signals() < 0)
		command->scope_error = errno;
	command->listener = confinement->sets ? filter_load(&command->filter) : 0;
	return command->listener < 0 ? -1 : 0;
}

/*
 * The pipe stays with init, whose descriptors these are. Whichever end is closed first at its
 * death, the other has the kernel kill the @group.
 */
static int tie_group_to_init(pid_t group)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		if (fcntl(ends[i], F_SETOWN, -group) < 0 || fcntl(ends[i], F_SETSIG, SIGKILL) < 0 ||
		    fcntl(ends[i], F_SETFL, O_ASYNC) < 0)
			return -1;
	return 0;
}

static int prepare(struct command *command)
{
	sigset_t none;

	if (command->own_group && enter_new_group(command) < 0)
		return -1;
	/* No pid namespace takes it along if init is killed, as with belljar's whole group. */
	if (command->shares_pids && (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) < 0 ||
				     (command->own_group && tie_group_to_init(command->group) < 0)))
		return -1;

	if (!command->own_group && command->nohup)
		signal(SIGHUP, SIG_IGN);
	if (!command->own_group)
		catch_up(&command->missed);
	forget_stops();
	sigemptyset(&none);
	return sigprocmask(SIG_SETMASK, &none, NULL);
}

/* It runs in init's memory, while init waits: that is how it reports, and why it allocates none. */
static int command_main(void *data)
{
	struct command *command = data;

	if (confine(command) < 0 || prepare(command) < 0) {
		command->setup_error = errno;
		return EXIT_BELLJAR;
	}
	libc_execvp(command->file, command->argv);
	command->exec_error = errno;
	return errno == ENOENT || errno == ENOTDIR ? 127 : 126;
}

/* Until its exec it has init's descriptors too, so its listener needs no call to hand it over. */
static pid_t spawn(struct command *command)
{
	size_t size = STACK_SIZE;

	/* For a script without its first line, execvp() copies the list. */
	for (char *const *word = command->argv; *word; word++)
		size += sizeof(*word);
	size = roundup(size, alignof(max_align_t));

	char *stack = alloca(size);

	return clone(command_main, stack + size, CLONE_VM | CLONE_VFORK | CLONE_FILES | SIGCHLD,
		     command);
}

static int start(struct command *command)
{
	const struct confinement *confinement = command->confinement;

	for (int fd = 0; command->terminal >= 0 && fd <= STDERR_FILENO; fd++)
		if (dup2(command->terminal, fd) < 0)
			return -1;
	command->filter = filter_make(confinement->sets, confinement->more);
	sigpending(&command->missed);
	command->pid = spawn(command);
	filter_clear(&command->filter);
	if (command->pid < 0 || command->setup_error)
		return -1;
	return filter_listens(confinement->sets)
		       ? confinement->listen(confinement->data, command->listener)
		       : 0;
}

int command_start(struct command *command, struct error *error)
{
	if (start(command) == 0)
		return 0;
	error_set(error, command->setup_error ?: errno, "cannot start a process for the command");
	if (error->code == E2BIG)
		return error_remedy(error, "Landlock nests only 16 deep: nest fewer sandboxes");
	return error_remedy(error, "check the limits on processes and memory, with `ulimit -a`");
}
