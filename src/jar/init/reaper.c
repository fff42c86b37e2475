#include "jar/init/reaper.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/clock.h"
#include "base/fd.h"
#include "jar/init/descendants.h"

/* What seems idle may be about to end with its parent, and gets this long before it is a leak. */
#define LINGER (100 * MILLISECOND)
/*
 * A shell dies of Ctrl-C at once, while the program that it started is still cleaning up. And
 * where a leak fails the run, a busy machine must not turn a slow helper into one.
 */
#define LONG_LINGER SECOND
#define LOOK_INTERVAL (10 * MILLISECOND)
#define SAME_SIGNAL_WITHIN SECOND

static bool heard_lately(const struct reaper *reaper, int signal)
{
	return reaper->heard[signal] && clock_now() - reaper->heard[signal] < SAME_SIGNAL_WITHIN;
}

static bool leaks_fail(const struct reaper *reaper)
{
	return reaper->jar->plan->settings->fail_on & FAIL_ON_LEAK;
}

/* How long after the command's end such work may go on. The supervisor keeps the timeout. */
static uint64_t time_for(const struct reaper *reaper, enum work work)
{
	/* The shell after a failure is no part of the run, and has no timeout. */
	if (work == WORK_NONE || reaper->command->terminal >= 0 ||
	    (work < WORK_PIPED && leaks_fail(reaper)))
		return 0;
	if (work > WORK_ASIDE && reaper->jar->plan->settings->timeout)
		return UINT64_MAX;
	return (work == WORK_PIPED ? REAPER_PIPED_SECONDS : REAPER_WORK_SECONDS) * SECOND;
}

static void stop_waiting(struct reaper *reaper, enum work work)
{
	if (work != WORK_NONE)
		channel_send(reaper->jar->channel, JAR_UNFINISHED, (int)work);
	reaper->over = true;
}

static void look_at_helpers(void *data)
{
	struct reaper *reaper = data;

	if (reaper->over)
		return;

	enum work work = helpers_look(&reaper->helpers);
	uint64_t waited = clock_now() - reaper->exited;

	if (waited < reaper->linger || waited < time_for(reaper, work)) {
		loop_timer_start(reaper->loop, &reaper->next_look, LOOK_INTERVAL);
		return;
	}
	reaper->idle = work <= WORK_ASIDE;
	stop_waiting(reaper, work);
}

static void note_status(struct reaper *reaper, pid_t pid, int status)
{
	if (!reaper->command || pid != reaper->command->pid || reaper->exited)
		return;
	if (WIFSTOPPED(status)) {
		channel_send(reaper->jar->channel, JAR_STOPPED, WSTOPSIG(status));
		return;
	}
	reaper->exited = clock_now();
	channel_send(reaper->jar->channel, JAR_EXITED, status);

	bool patient =
		heard_lately(reaper, SIGINT) || heard_lately(reaper, SIGTERM) || leaks_fail(reaper);

	reaper->linger = patient ? LONG_LINGER : LINGER;
	if (!reaper->ending)
		loop_timer_start(reaper->loop, &reaper->next_look, LOOK_INTERVAL);
}

static void reap(struct reaper *reaper)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0)
		note_status(reaper, pid, status);
	if (pid < 0)
		reaper->childless = reaper->over = true;
}

static void read_signals(struct reaper *reaper)
{
	struct signalfd_siginfo info;

	while (read(reaper->signals.fd, &info, sizeof(info)) == sizeof(info))
		if (info.ssi_signo < NSIG)
			reaper->heard[info.ssi_signo] = clock_now();
}

static void on_signal(void *data, uint32_t events)
{
	(void)events;
	read_signals(data);
	reap(data);
}

/*
 * init stays in the caller's process group. If it got the signal too, that was meant for the
 * whole group, and goes to the whole of the command's; else it is for the command alone.
 */
static void deliver(struct reaper *reaper, int signal)
{
	const struct command *command = reaper->command;

	on_signal(reaper, 0);

	bool to_group = command->own_group && heard_lately(reaper, signal);

	if (to_group)
		kill(-command->group, signal);
	if (!reaper->exited && (!to_group || getpgid(command->pid) != command->group))
		kill(command->pid, signal);
}

static void terminate(struct reaper *reaper, int grace)
{
	if (reaper->exited) {
		if (!reaper->over)
			stop_waiting(reaper, helpers_look(&reaper->helpers));
		return;
	}
	if (reaper->ending)
		return;

	struct processes running = process_list_descendants();

	descendants_report(reaper->jar, JAR_RUNNING, &running);
	free(running.items);
	reaper->ending = true;
	descendants_signal(reaper->jar, SIGTERM);
	descendants_signal(reaper->jar, SIGCONT);
	loop_timer_start(reaper->loop, &reaper->patience, grace * SECOND);
}

static void on_order(void *data, uint32_t events)
{
	AUTO_MESSAGE struct message message = MESSAGE_INIT;
	struct reaper *reaper = data;

	(void)events;
	if (channel_receive(reaper->jar->channel, &message) < 0)
		reaper_stop(reaper);
	else if (message.type == JAR_SIGNAL && message.value > 0 && message.value < NSIG)
		deliver(reaper, message.value);
	else if (message.type == JAR_TERMINATE)
		terminate(reaper, message.value);
}

static void on_patience_spent(void *data)
{
	((struct reaper *)data)->over = true;
}

int reaper_open(struct reaper *reaper, const struct jar *jar, struct loop *loop,
		struct error *error)
{
	sigset_t all;

	sigfillset(&all);
	*reaper = (struct reaper){
		.jar = jar,
		.loop = loop,
		.signals = { signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC), on_signal, reaper },
		.orders = { jar->channel, on_order, reaper },
		.mounts = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC),
		.patience = { on_patience_spent, reaper },
		.next_look = { look_at_helpers, reaper },
		.nohup = signal(SIGHUP, SIG_DFL) == SIG_IGN,
	};
	helpers_open(&reaper->helpers, jar->plan);
	if (reaper->signals.fd < 0 || command_reset_signals() < 0 ||
	    loop_watch(loop, &reaper->signals, EPOLLIN) < 0 ||
	    loop_watch(loop, &reaper->orders, EPOLLIN) < 0)
		return error_set(error, errno, "init cannot wait for signals");
	return 0;
}

int reaper_start(struct reaper *reaper, struct command *command, struct error *error)
{
	const struct jar *jar = reaper->jar;
	AUTO_CLOSE int mounts = fd_take(&reaper->mounts);

	command->nohup = reaper->nohup;
	reaper->command = command;
	reaper->exited = 0;
	reaper->childless = reaper->idle = reaper->over = reaper->ending = false;
	if (channel_send_fd(jar->channel, JAR_STARTING, 0, mounts) < 0)
		return error_set(error, errno, "lost the supervisor");
	if (command_start(command, error) < 0)
		return -1;
	if (command->exec_error)
		channel_send(jar->channel, JAR_EXEC_ERROR, command->exec_error);
	if (command->scope_error)
		jar_send_fallback(
			jar, NULL,
			(struct fallback){ FALLBACK_NO_SIGNAL_SCOPE, command->scope_error });
	return 0;
}

int reaper_wait(struct reaper *reaper, struct error *error)
{
	while (!reaper->over)
		if (loop_step(reaper->loop, true) < 0)
			return error_set(error, errno, "init cannot wait for the command");
	return 0;
}

void reaper_stop(struct reaper *reaper)
{
	reaper->ending = reaper->over = true;
}

bool reaper_has_leaks(const struct reaper *reaper)
{
	return reaper->exited && !reaper->childless && !reaper->ending;
}

struct processes reaper_find_holders(const struct reaper *reaper)
{
	if (!reaper->idle || !reaper_has_leaks(reaper))
		return (struct processes){ 0 };
	return helpers_find_holders(&reaper->helpers);
}

int reaper_release(struct reaper *reaper, const struct processes *holders, struct error *error)
{
	FOR_EACH(process, holders)
		kill(process->pid, SIGKILL);
	reaper->exited = clock_now();
	reaper->over = false;
	loop_timer_start(reaper->loop, &reaper->next_look, LOOK_INTERVAL);
	return reaper_wait(reaper, error);
}

void reaper_sweep(struct reaper *reaper)
{
	/* Without a pid namespace, one round can miss a child that was being forked. */
	while (!reaper->childless) {
		int status;

		descendants_signal(reaper->jar, SIGKILL);

		pid_t pid = waitpid(-1, &status, __WALL);

		if (pid > 0)
			note_status(reaper, pid, status);
		reap(reaper);
	}
	loop_timer_stop(reaper->loop, &reaper->patience);
	loop_timer_stop(reaper->loop, &reaper->next_look);
	reaper->command = NULL;
}
