#include "jar/init/init.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/text.h"
#include "jar/init/descendants.h"
#include "jar/init/door-sockets.h"

/* Waits for the command and its helpers, and names each process that has to be killed. */
static int await_the_end(struct init *init, struct error *error)
{
	int result = reaper_wait(&init->reaper, error);
	struct processes leaks = reaper_find_holders(&init->reaper);

	if (leaks.len) {
		watcher_drain(init->watcher);
		descendants_report(init->jar, JAR_LEAKED, &leaks);
		result = reaper_release(&init->reaper, &leaks, error);
	}
	free(leaks.items);
	watcher_drain(init->watcher);
	if (reaper_has_leaks(&init->reaper)) {
		leaks = process_list_descendants();
		descendants_report(init->jar, JAR_LEAKED, &leaks);
		free(leaks.items);
	}
	return result;
}

static struct command command_for(struct init *init, const char *file, char *const *argv)
{
	return (struct command){
		.file = file,
		.argv = argv,
		.confinement = &init->confinement,
		.own_group = !init->jar->on_terminal,
		.shares_pids = init->jar->plan->shares_pids,
		.terminal = -1,
	};
}

static void report_skips(const struct init *init)
{
	const struct skips *skips = watcher_skips(init->watcher);

	for (size_t i = 0; skips->count && i < skips->variables.len; i++)
		channel_send_data(init->jar->channel, JAR_SKIPPED, skips->count,
				  skips->variables.items[i], strlen(skips->variables.items[i]));
}

static int run_command(struct init *init, struct error *error)
{
	const struct plan *plan = init->jar->plan;
	const char *name = plan->argv.items[0];
	/* The file that was found outside, so that the name cannot fall through to another. */
	struct command command = command_for(
		init, plan->program && !strchr(name, '/') ? plan->program : name, plan->argv.items);
	struct strv variables = { 0 };
	AUTO_BUF struct buf attempts = { 0 };

	env_export(&plan->env, &variables);
	environ = variables.items;
	products_unpack(plan);
	init->times.command_began = clock_read(CLOCK_REALTIME_COARSE);
	if (reaper_start(&init->reaper, &command, error) < 0) {
		reaper_sweep(&init->reaper);
		return -1;
	}
	jar_let_streams_go(init->jar);

	int result = await_the_end(init, error);

	reaper_sweep(&init->reaper);
	if (result < 0)
		return -1;
	door_sockets_close(TAKE(init->doors));

	const struct attempts *seen = watcher_finish(init->watcher);

	if (plan->asked.products.out && attempts_offend(seen))
		products_pack(plan, &init->times);
	report_skips(init);
	attempts_pack(seen, &attempts);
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
		if (message.type == JAR_DOORS &&
		    !(init->doors = door_sockets_open(init, fd_take(&message.fd), error)))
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

static void on_first_attempt(void *reaper)
{
	reaper_stop(reaper);
}

int init_open_watcher(struct init *init, const struct watch_source *source, struct error *error)
{
	if (loop_open(&init->loop) < 0)
		return error_set(error, errno, "cannot make init's event loop");
	if (reaper_open(&init->reaper, init->jar, &init->loop, error) < 0)
		return -1;
	init->watcher = watcher_open(init->jar->plan, source, &init->loop, on_first_attempt,
				     &init->reaper, error);
	return init->watcher ? 0 : -1;
}

int init_open_doors(struct init *init, struct error *error)
{
	if (init->jar->proxy < 0)
		return 0;
	init->doors = door_sockets_open(init, init->jar->proxy, error);
	return init->doors ? 0 : -1;
}

static int run(struct init *init, struct error *error)
{
	if (init->jar->seal->set_up(init, error) < 0)
		return -1;
	init->jar->step = STEP_COMMAND;
	if (run_command(init, error) < 0)
		return -1;
	return init->jar->plan->asked.offer_shell ? run_shell_if_asked(init, error) : 0;
}

_Noreturn void init_main(struct jar *jar)
{
	struct init init = { .jar = jar, .proc = -1, .link = -1 };
	struct error error = { 0 };
	sigset_t all;

	init.times.jar_began = clock_read(CLOCK_REALTIME_COARSE);
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	if (run(&init, &error) == 0)
		_exit(EXIT_SUCCESS);
	if (error.what)
		jar_send_error(jar, &error);
	_exit(EXIT_BELLJAR);
}
