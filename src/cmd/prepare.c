/* belljar prepare: the one step that runs outside the jar. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/process.h"
#include "base/program.h"
#include "base/say.h"
#include "batch/batch.h"
#include "cmd/run.h"
#include "cmd/subcommand.h"
#include "config/script.h"
#include "report/report.h"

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
static int start(struct unsealed_command *child, char *const *argv, const struct settings *settings,
		 const sigset_t *mask)
{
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
	sigprocmask(SIG_SETMASK, mask, NULL);
	execv(argv[0], argv);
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

/*
 * Runs @argv with the caller's rights, network and environment, and returns its exit status, or
 * -1. Of @settings, only `timeout` and each `env NAME=VALUE` count. A signal that asks belljar to
 * end is passed on, and never gives status 0.
 */
static int run_unsealed(char *const *argv, const struct settings *settings, struct leaks *running,
			struct error *error)
{
	struct unsealed_command child = { .running = running };
	sigset_t set, before;
	int status = 0;

	caller_ending_signals(&set);
	sigaddset(&set, SIGCHLD);
	sigprocmask(SIG_BLOCK, &set, &before);
	if (start(&child, argv, settings, &before) < 0)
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

/* Sets @wanted for each [prepare] section that @names, or the stages that they need, call for. */
static int choose_sections(const struct config *config, const struct strv *names, bool *wanted,
			   struct error *error)
{
	AUTO_FREE bool *stages = config_choose(config, names, error);

	if (!stages)
		return -1;
	for (size_t i = 0; i < config->prepares.len; i++) {
		const struct section *section = &config->prepares.items[i];
		AUTO_STRV struct strv argv = { 0 };

		wanted[i] = !names->len || !*section->name;
		for (size_t j = 0; j < config->stages.len; j++)
			wanted[i] |= stages[j] &&
				     !strcasecmp(config->stages.items[j].name, section->name);
		/* A syntax error should not come to light after half of the downloads. */
		if (wanted[i] &&
		    script_command(&section->run, NULL, syntax_ask_shell, &argv, error) < 0)
			return -1;
	}
	return 0;
}

static void announce(const struct script *run)
{
	AUTO_STRV struct strv lines = { 0 };

	strv_split(&lines, run->text, '\n');
	FOR_EACH(line, &lines)
		say("%s %s", line == lines.items ? "$" : ">", *line);
}

/* Returns the exit status of the first line that fails, or -1. */
static int run_section(const struct config *config, const struct section *section, bool quiet,
		       struct error *error)
{
	AUTO_SETTINGS struct settings settings = { 0 };
	uint64_t started = clock_now();

	settings_apply(&settings, &section->settings);

	uint64_t limit = settings.timeout;
	AUTO_FREE char *dir = section->dir.len ? config_find_dir(section->dir.items, error) : NULL;

	if (error->what || enter_folder(dir ?: config->folder, error) < 0)
		return -1;
	if (dir && !quiet)
		say("in %s:", path_below(dir, config->folder) ?: dir);
	FOR_EACH(run, &section->run) {
		AUTO_STRV struct strv argv = { 0 };
		AUTO(leaks_clear) struct leaks running = { 0 };
		uint64_t spent = clock_now() - started;

		if (!quiet)
			announce(run);
		if (limit)
			settings.timeout = spent < limit ? limit - spent : 1;
		if (script_command(&(struct scripts){ run, 1 }, NULL, syntax_ask_shell, &argv,
				   error) < 0)
			return -1;

		int status = run_unsealed(argv.items, &settings, &running, error);

		if (status > 0)
			say("%s: prepare stopped here, with status %d%s", run->origins.items[0],
			    status,
			    limit && clock_now() - started >= limit ? ": it ran out of time" : "");
		if (running.len)
			report_running(&running);
		if (status)
			return status;
	}
	return 0;
}

int cmd_prepare(const struct options *options)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_CONFIG struct config config = { 0 };
	bool began = false;

	if (options->command.len) {
		error_set(&error, 0, "prepare takes no command");
		error_remedy(&error, "put it in " CONFIG_NAME ", as `run = ...` under [prepare]");
		return say_error(&error);
	}
	if (config_load(&config, options->config, options->no_config, &error) < 0 ||
	    config_require(&config, &error) < 0)
		return say_error(&error);

	AUTO_FREE bool *wanted = xcalloc(config.prepares.len + 1, sizeof(bool));

	if (choose_sections(&config, &options->names, wanted, &error) < 0)
		return say_error(&error);
	FOR_EACH(section, &config.prepares) {
		if (!wanted[section - config.prepares.items])
			continue;
		if (!began)
			say("prepare runs outside the jar, with your network, files and variables");
		began = true;

		int status = run_section(&config, section, options->quiet, &error);

		if (status)
			return status < 0 ? say_error(&error) : status;
	}
	if (!began && !options->quiet)
		say("nothing to prepare: %s has no [prepare] section%s", config.path,
		    config.prepares.len ? " for these stages" : "");
	return 0;
}
