#include "jar/init/init.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/fd.h"
#include "base/program.h"
#include "base/text.h"
#include "jar/init/briefing.h"
#include "jar/init/descendants.h"
#include "jar/init/door-sockets.h"
#include "jar/init/privileges.h"
#include "jar/init/reaper.h"
#include "jar/init/syslog.h"
#include "jar/init/watch-sockets.h"
#include "jar/setup.h"
#include "watch/watcher.h"

struct init {
	struct jar *jar;
	const struct streams *streams;
	struct briefing briefing;
	struct loop loop;
	struct reaper reaper;
	struct listener listener;
	struct watcher *watcher;
	struct door_sockets *door_sockets;
	struct loop_watch syslog;
};

/* Nothing of the caller's is left open for the command, or for a flaw in init, to find. */
static int close_inherited(const struct init_setup *setup, struct error *error)
{
	const struct jar *jar = setup->jar;
	struct {
		int *items;
		size_t len;
	} keep = { 0 };

	*LIST_ADD(&keep) = jar->channel;
	*LIST_ADD(&keep) = setup->doorman;
	FOR_EACH(fd, &jar->plan->kept_fds)
		*LIST_ADD(&keep) = *fd;

	AUTO_FREE int *fds = keep.items;

	if (streams_adopt(setup->streams) < 0 || fd_close_others(fds, keep.len) < 0)
		return error_set(error, errno, "cannot close the caller's descriptors");
	return 0;
}

static void on_first_attempt(void *data)
{
	reaper_stop(data);
}

static int open_doors(struct init *init, int doorman, struct error *error)
{
	init->door_sockets =
		door_sockets_open(init->jar->plan, &init->loop, doorman, init->watcher, error);
	return init->door_sockets ? 0 : -1;
}

/* All that can be done while the supervisor builds the root. */
static int prepare(struct init *init, struct error *error)
{
	struct jar *jar = init->jar;
	struct watch_sockets sockets;

	if (setup_begin(jar, error) < 0)
		return -1;
	jar->step = STEP_WATCHER;
	if (watch_sockets_open(&sockets, jar->plan, error) < 0)
		return -1;
	if (loop_open(&init->loop) < 0)
		return error_set(error, errno, "cannot make init's event loop");
	if (reaper_open(&init->reaper, jar, &init->loop, error) < 0)
		return -1;
	init->watcher = watcher_open(jar->plan, &sockets, &init->loop, on_first_attempt,
				     &init->reaper, error);
	if (!init->watcher)
		return -1;
	jar->step = STEP_PRIVILEGES;
	return privileges_limit(jar, error);
}

static int move_in(struct init *init, int doorman, struct error *error)
{
	struct jar *jar = init->jar;

	if (briefing_await(jar, &init->briefing, error) < 0 ||
	    setup_enter(jar, init->briefing.root, error) < 0)
		return -1;
	fd_close(&init->briefing.root);
	init->listener =
		(struct listener){ jar, &init->loop, .guard.own = &init->briefing.devices };
	environ = init->briefing.envp.items;
	jar->step = STEP_WATCHER;
	if (init->briefing.has_control && (watcher_open_control(init->watcher, error) < 0 ||
					   syslog_open(&init->syslog, &init->loop, error) < 0))
		return -1;
	if (doorman >= 0 && open_doors(init, doorman, error) < 0)
		return -1;
	jar->step = STEP_PRIVILEGES;
	return privileges_drop(jar, error);
}

static void report_leaks(const struct jar *jar, const struct family *family)
{
	AUTO_CLOSE int proc = open("/proc", O_PATH | O_CLOEXEC);

	FOR_EACH(process, family) {
		AUTO_FREE char *name =
			process->info.state == 'Z' ? NULL : program_name(proc, process->pid);

		if (name)
			channel_send_data(jar->channel, JAR_LEAKED, process->pid, name,
					  strlen(name));
	}
}

/* Waits for the command and its helpers, and names each process that has to be killed. */
static int await_the_end(struct init *init, struct error *error)
{
	int result = reaper_wait(&init->reaper, error);
	struct family leaks = reaper_find_holders(&init->reaper);

	if (leaks.len) {
		watcher_drain(init->watcher);
		report_leaks(init->jar, &leaks);
		result = reaper_release(&init->reaper, &leaks, error);
	}
	free(leaks.items);
	watcher_drain(init->watcher);
	if (reaper_has_leaks(&init->reaper)) {
		leaks = family_list();
		report_leaks(init->jar, &leaks);
		free(leaks.items);
	}
	return result;
}

static struct command command_for(struct init *init, const char *file, char *const *argv)
{
	return (struct command){
		.file = file,
		.argv = argv,
		.spread = &init->jar->spread,
		.rules = privileges_command_rules(init->jar, init->briefing.writes_as_root),
		.listener = &init->listener,
		.own_group = !init->briefing.on_terminal,
		.shares_pids = init->jar->plan->settings->proc == PROC_HOST,
		.terminal = -1,
	};
}

static int run_command(struct init *init, struct error *error)
{
	const struct plan *plan = init->jar->plan;
	struct command command = command_for(init, init->briefing.file, plan->argv.items);
	AUTO_BUF struct buf attempts = { 0 };

	if (reaper_start(&init->reaper, &command, error) < 0) {
		reaper_sweep(&init->reaper);
		return -1;
	}
	streams_let_go(init->streams, plan);

	int result = await_the_end(init, error);

	reaper_sweep(&init->reaper);
	if (result < 0)
		return -1;
	door_sockets_close(TAKE(init->door_sockets));
	attempts_pack(watcher_finish(init->watcher), &attempts);
	if (channel_send_data(init->jar->channel, JAR_DONE, 0, attempts.data, attempts.len) < 0)
		return error_set(error, errno, "cannot report the attempts");
	return 0;
}

static int run_shell_if_asked(struct init *init, struct error *error)
{
	AUTO_MESSAGE struct message message = MESSAGE_INIT;

	do {
		if (channel_receive(init->jar->channel, &message) < 0)
			return 0;
		if (message.type == JAR_DOORS && open_doors(init, fd_take(&message.fd), error) < 0)
			return -1;
	} while (message.type != JAR_SHELL);

	AUTO_CLOSE int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
	const char *shell = access(message.data, X_OK) == 0 ? message.data : "/bin/sh";
	char *const argv[] = { (char *)shell, NULL };
	struct command command = command_for(init, shell, argv);

	command.terminal = terminal;

	int result =
		reaper_start(&init->reaper, &command, error) ?: reaper_wait(&init->reaper, error);

	reaper_sweep(&init->reaper);
	return result < 0 ? -1 : channel_send(init->jar->channel, JAR_DONE, 0);
}

static int run(struct init *init, const struct init_setup *setup, struct error *error)
{
	struct jar *jar = init->jar;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	privileges_forget_caller();
	doors_forget_secrets(&jar->plan->doors);

	if (close_inherited(setup, error) < 0 || prepare(init, error) < 0 ||
	    move_in(init, setup->doorman, error) < 0)
		return -1;
	jar->step = STEP_COMMAND;
	if (run_command(init, error) < 0)
		return -1;
	return setup->may_open_shell ? run_shell_if_asked(init, error) : 0;
}

/* If the jar went away under the builder, its failure would hide the true one. */
static void await_dismissal(const struct jar *jar)
{
	AUTO_MESSAGE struct message message = MESSAGE_INIT;

	while (channel_receive(jar->channel, &message) == 0)
		;
}

_Noreturn void init_main(const struct init_setup *setup)
{
	struct init init = { .jar = setup->jar, .streams = setup->streams };
	struct error error = { 0 };

	if (run(&init, setup, &error) == 0)
		_exit(EXIT_SUCCESS);
	if (error.what) {
		channel_send(init.jar->channel, JAR_STEP, (int)init.jar->step);
		channel_send_error(init.jar->channel, JAR_ERROR, &error);
		await_dismissal(init.jar);
	}
	_exit(EXIT_BELLJAR);
}
