#include "jar/jar.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/libc.h"
#include "base/process.h"
#include "base/say.h"
#include "base/text.h"
#include "cache/store.h"
#include "jar/host/disk.h"
#include "jar/host/hook-guard.h"
#include "jar/host/id-mapping.h"
#include "jar/host/proxy-process.h"
#include "jar/host/results.h"
#include "jar/host/signals.h"
#include "jar/host/streams.h"

/* init's own grace period, and as long again for it to report. */
#define INIT_PATIENCE (2 * SECOND * REAPER_GRACE_SECONDS)
/* What is under way when the command exits gets this long, even after a signal or the timeout. */
#define LAST_MOMENT SECOND
/* The next run waits for this one. */
#define OUTDATED_GRACE_SECONDS 1

struct supervisor {
	struct outcome *outcome;
	struct jar jar;
	pid_t init, hook_guard;
	int mount_namespace;
	struct loop loop;
	struct signals signals;
	struct streams streams;
	struct proxy_process *proxy;
	struct loop_watch signal_watch, channel_watch;
	struct loop_timer timeout;
	uint64_t deadline;    /* for all that follows the command too; 0 if there is none */
	uint64_t stopped_at;  /* by Ctrl-Z; 0 while the timeout runs */
	enum work unfinished; /* of the processes that init had to kill */
	struct trees trees;
	struct git_locks locks;
	struct leases leases;
	struct error shell_error;
	bool started;	/* the command has been, or is about to be */
	bool stop_due;	/* SIGTSTP came before that */
	bool hurried;	/* init was told to end the jar */
	bool done;	/* init has said its last word, or has gone */
	bool may_start; /* init has been told to go */
	bool killed;	/* init did not get to say it */
	bool in_shell;	/* the outcome is settled */
};

/* With a pid namespace, all its processes go with init. */
static void kill_init(struct supervisor *self)
{
	/*
	 * Without one, only init can end them, which it does when the channel closes. It may have
	 * started the command without our having heard, and with namespaces it has a builder to
	 * reap.
	 */
	bool needed =
		self->jar.plan->shares_pids && (self->may_start || self->jar.seal->namespaces);

	kill(self->init, needed ? SIGCONT : SIGKILL);
	self->done = self->killed = true;
}

static void on_timeout(void *data)
{
	struct supervisor *self = data;

	/* Once the command has exited, it depends on what is left whether the run has timed out. */
	if (!self->outcome->ended || self->hurried)
		self->outcome->timed_out = true;
	if (self->started && !self->hurried) {
		channel_send(self->jar.channel, JAR_TERMINATE, REAPER_GRACE_SECONDS);
		loop_timer_start(&self->loop, &self->timeout, INIT_PATIENCE);
		self->hurried = true;
	} else {
		kill_init(self);
	}
}

/* Once the command has exited, a signal brings the deadline forward. */
static void limit_wait(struct supervisor *self)
{
	uint64_t soon = clock_now() + LAST_MOMENT;

	if (!self->outcome->interrupted && (!self->deadline || self->deadline > soon))
		return;
	self->deadline = soon;
	if (!self->hurried)
		loop_timer_start(&self->loop, &self->timeout, LAST_MOMENT);
}

/* The time for which Ctrl-Z has stopped the command is not the command's. */
static void pause_timeout(struct supervisor *self)
{
	if (!self->deadline || self->hurried || self->in_shell || self->stopped_at)
		return;
	self->stopped_at = clock_now();
	loop_timer_stop(&self->loop, &self->timeout);
}

static void resume_timeout(struct supervisor *self)
{
	if (!self->stopped_at)
		return;
	loop_timer_start(&self->loop, &self->timeout,
			 self->deadline - MIN(self->stopped_at, self->deadline));
	self->deadline = self->timeout.deadline;
	self->stopped_at = 0;
}

/* Answers what init and the builder ask during the set-up. */
static int serve(struct supervisor *self, struct message *request, struct error *error)
{
	enum jar_message answer = JAR_SERVED;

	if (request->type == JAR_MAP_IDS) {
		self->jar.step = STEP_IDS;
		if (id_mapping_serve(&self->jar, request->fd, error) < 0)
			return -1;
	} else if (request->type == JAR_TREE_MADE) {
		int filled = trees_add(&self->trees, request, self->deadline, self->outcome);

		self->jar.step = STEP_MOUNTS;
		if (filled == 0 || (filled < 0 && error->code != ECANCELED))
			return filled;
	} else {
		trees_note_start(&self->trees, fd_take(&request->fd));
		if (self->proxy && proxy_process_await(self->proxy, signals_or_deadline,
						       self->deadline, error) < 0)
			return -1;
		answer = JAR_GO;
	}
	/* Such a signal or timer comes next, and ends init. */
	if (signals_or_deadline(self->deadline)) {
		error_clear(error);
		return 0;
	}
	if (error->what)
		return -1;
	self->may_start |= answer == JAR_GO;
	/* If init has failed, its error still waits on the channel. */
	if (channel_send(self->jar.channel, answer, 0) < 0 && errno != EPIPE)
		return error_set(error, errno, "cannot tell init to go");
	return 0;
}

static void note_fallback(struct supervisor *self, const struct message *message)
{
	struct fallback fallback = *(struct fallback *)message->data;

	if (message->value >= 0) {
		const struct mount *mount = &self->jar.plan->mounts.items[message->value];

		fallback.path = mount->kind == MOUNT_LASTING && fallback.kind == FALLBACK_STAYS_ROOT
					? self->jar.plan->shelf
					: mount->path;
	}
	fallbacks_add(&self->outcome->fallbacks, fallback);
}

static int note_news(struct supervisor *self, struct message *message)
{
	struct outcome *outcome = self->outcome;

	switch (message->type) {
	case JAR_MAP_IDS:
	case JAR_TREE_MADE:
	case JAR_BUILT:
		return serve(self, message, &outcome->error);
	case JAR_FALLBACK:
		note_fallback(self, message);
		break;
	case JAR_STEP:
		self->jar.step = message->value;
		break;
	case JAR_STARTING:
		self->started = true;
		self->mount_namespace = fd_take(&message->fd);
		if (self->stop_due)
			channel_send(self->jar.channel, JAR_SIGNAL, SIGTSTP);
		break;
	case JAR_EXEC_ERROR:
		error_set(&outcome->exec_error, message->value, "cannot run %s",
			  self->jar.plan->argv.items[0]);
		break;
	case JAR_EXITED:
		outcome->ended = true;
		outcome->status = message->value;
		resume_timeout(self);
		limit_wait(self);
		break;
	case JAR_UNFINISHED:
		self->unfinished = message->value;
		break;
	case JAR_LEAKED:
	case JAR_RUNNING:
		*LIST_ADD(message->type == JAR_LEAKED ? &outcome->leaks : &outcome->running) =
			(struct leak){ message->value, xstrdup(message->data) };
		break;
	case JAR_FORWARDED:
		traffic_add(&outcome->traffic, (struct door_use *)message->data);
		break;
	case JAR_SKIPPED:
		outcome->skips.count = message->value;
		if (variable_is_withheld(self->jar.plan, message->data))
			strv_add(&outcome->skips.variables, message->data);
		break;
	case JAR_DONE:
		if (attempts_unpack(&outcome->attempts, message->data, message->len) < 0)
			return error_set(&outcome->error, EBADMSG,
					 "cannot read init's list of attempts");
		break;
	default:
		break;
	}
	return 0;
}

static int take_message(struct supervisor *self, struct message *message, struct error *error)
{
	if (channel_receive(self->jar.channel, message) < 0) {
		if (errno != EPIPE)
			return error_set(error, errno, "cannot hear the jar's init");
		error_set(error, 0, "lost the jar's init before the run was over");
		return error_remedy(error,
				    "it was killed from outside, or for want of memory; run again");
	}
	if (message->type == JAR_ERROR)
		return message_to_error(message, error);
	if (message->type == JAR_STOPPED) {
		if (message->value == SIGTSTP && self->signals.asked_to_stop)
			pause_timeout(self);
		signals_follow_stop(&self->signals, message->value);
	}
	if (message->type == JAR_TERMINAL) {
		signals_take_terminal(&self->signals);
		ioctl(message->fd, SECCOMP_IOCTL_NOTIF_SEND,
		      &(struct seccomp_notif_resp){ .id = *(uint64_t *)message->data });
	}
	return self->in_shell ? 0 : note_news(self, message);
}

static bool message_waits(const struct supervisor *self)
{
	return poll(&(struct pollfd){ self->jar.channel, POLLIN, 0 }, 1, 0) > 0;
}

static void on_message(void *data, uint32_t events)
{
	AUTO_MESSAGE struct message message = MESSAGE_INIT;
	struct supervisor *self = data;
	struct error *error = self->in_shell ? &self->shell_error : &self->outcome->error;

	(void)events;
	/* The loop may report a message that on_signal() has taken since. */
	if (self->done || !message_waits(self))
		return;
	if (take_message(self, &message, error) < 0)
		kill_init(self);
	if (message.type == JAR_DONE)
		self->done = true;
}

static void on_signal(void *data, uint32_t events)
{
	struct supervisor *self = data;

	for (struct caught caught; signals_next(&self->signals, &caught);) {
		/* init may have announced the command without our having heard yet. */
		while (!self->started && !self->done && message_waits(self))
			on_message(self, events);
		if (caught.ends || caught.number == SIGCONT)
			resume_timeout(self);
		if (caught.ends && !self->in_shell) {
			bool first = !self->outcome->interrupted;

			self->outcome->interrupted = caught.number;
			self->outcome->from_keyboard = caught.from_keyboard;
			if (first && self->outcome->ended && !self->done)
				limit_wait(self);
		}
		if (self->started && caught.number == SIGTERM &&
		    self->jar.plan->asked.may_be_outdated)
			channel_send(self->jar.channel, JAR_TERMINATE, OUTDATED_GRACE_SECONDS);
		else if (self->started && caught.forward)
			channel_send(self->jar.channel, JAR_SIGNAL, caught.number);
		else if (!self->started && caught.ends)
			kill_init(self);
		else if (caught.forward && (caught.number == SIGTSTP || caught.number == SIGCONT))
			self->stop_due = caught.number == SIGTSTP;
	}
}

static int watch(struct supervisor *self, struct error *error)
{
	uint64_t timeout = self->jar.plan->settings->timeout;

	if (signals_open(&self->signals, error) < 0)
		return -1;
	self->jar.on_terminal = self->signals.terminal >= 0;
	self->signal_watch = (struct loop_watch){ self->signals.fd, on_signal, self };
	self->channel_watch = (struct loop_watch){ self->jar.channel, on_message, self };
	self->timeout = (struct loop_timer){ on_timeout, self };
	if (timeout)
		loop_timer_start(&self->loop, &self->timeout, timeout);
	self->deadline = self->timeout.deadline;
	if (loop_watch(&self->loop, &self->signal_watch, EPOLLIN) < 0 ||
	    loop_watch(&self->loop, &self->channel_watch, EPOLLIN) < 0)
		return error_set(error, errno, "cannot wait for the jar");
	return 0;
}

static int clone_init(struct supervisor *self, int init_end, struct error *error)
{
	struct jar *jar = &self->jar;
	unsigned long flags = jar->seal->namespaces;
	AUTO_CLOSE int pidfd = -1;

	/* The pids in the host's /proc would not be those of a new namespace. */
	if (!jar->plan->shares_pids)
		flags |= CLONE_NEWPID;
	jar->step = STEP_NAMESPACES;
	self->init = process_clone(flags, &pidfd);
	if (self->init < 0) {
		pidfd = -1;
		return error_set(error, errno, "cannot make the jar's namespaces");
	}
	if (self->init == 0) {
		fd_close(&jar->channel);
		jar->channel = init_end;
		init_main(jar);
	}
	jar->step = STEP_PREPARATION;
	self->hook_guard = hook_guard_start(jar, pidfd, error);
	if (self->hook_guard < 0) {
		kill_init(self);
		return -1;
	}
	git_locks_watch(&self->locks, jar->plan->guard.git_config);
	jar_let_streams_go(jar);
	return 0;
}

/* Opens what init inherits, and clones it. The rest of the order is in jar/init/setup/steps.c. */
static int start(struct supervisor *self, struct error *error)
{
	struct jar *jar = &self->jar;
	int ends[2];

	if (loop_open(&self->loop) < 0)
		return error_set(error, errno, "cannot make the event loop");
	if (channel_open(ends) < 0)
		return error_set(error, errno, "cannot make the channel to init");
	jar->channel = ends[0];
	jar->disk = disk_choose(jar->plan);

	AUTO_CLOSE int init_end = ends[1];

	if (streams_open(&self->streams, jar, &self->loop, error) < 0 ||
	    trees_open(&self->trees, jar, error) < 0 ||
	    (jar->seal->begin && jar->seal->begin(jar, error) < 0) ||
	    store_lease(&self->leases, jar->plan, error) < 0)
		return -1;
	if (doors_any(&jar->plan->doors) &&
	    !(self->proxy = proxy_process_start(jar->plan, &self->loop, &jar->proxy, error)))
		return -1;

	int result = watch(self, error) ?: clone_init(self, init_end, error);

	fd_close(&jar->proxy);
	return result;
}

static void wait_until_done(struct supervisor *self)
{
	while (!self->done) {
		if (loop_step(&self->loop, true) == 0)
			continue;
		error_set(&self->outcome->error, errno, "cannot wait for the jar");
		kill_init(self);
	}
	loop_timer_stop(&self->loop, &self->timeout);
}

static void reap_init(struct supervisor *self)
{
	struct outcome *outcome = self->outcome;
	struct rusage usage;

	fd_close(&self->jar.channel);
	if (self->init <= 0 || TEMP_FAILURE_RETRY(wait4(self->init, NULL, 0, &usage)) < 0)
		return;
	self->init = 0;
	outcome->user_time = usage.ru_utime.tv_sec * SECOND + usage.ru_utime.tv_usec * 1000;
	outcome->system_time = usage.ru_stime.tv_sec * SECOND + usage.ru_stime.tv_usec * 1000;
	outcome->peak_memory = usage.ru_maxrss * 1024;
}

static void deliver(struct supervisor *self)
{
	struct outcome *outcome = self->outcome;
	AUTO_ERROR struct error error = { 0 };

	if (outcome->timed_out || outcome->interrupted)
		self->deadline = clock_now() + LAST_MOMENT;
	if (streams_close(&self->streams, self->deadline, &error) < 0)
		outcome_fail(outcome, &error);
	if (self->proxy && proxy_process_finish(TAKE(self->proxy), signals_or_deadline,
						self->deadline, &outcome->traffic, &error) < 0)
		outcome_fail(outcome, &error);
	/* It may be a signal that cut them short. */
	if (self->started && (self->streams.cut || outcome->traffic.cut))
		on_signal(self, EPOLLIN);
	if (self->jar.plan->asked.before_results)
		self->jar.plan->asked.before_results(self->jar.plan->asked.data);
	if (self->jar.seal->ended)
		self->jar.seal->ended(&self->trees, outcome);
	results_collect(self->jar.plan, &self->trees, &self->locks,
			&(struct cut_short){ self->unfinished, self->streams.cut,
					     self->deadline && clock_now() >= self->deadline },
			self->started, outcome);
}

/* The run's own proxy has gone, so that its count could be judged. */
static void reopen_doors(struct supervisor *self)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_CLOSE int jar_end = -1;

	self->proxy = proxy_process_start(self->jar.plan, &self->loop, &jar_end, &error);
	if (self->proxy && proxy_process_await(self->proxy, signals_or_deadline, 0, &error) == 0)
		channel_send_fd(self->jar.channel, JAR_DOORS, 0, jar_end);
	else
		say_error(&error);
}

static void offer_shell(struct supervisor *self)
{
	AUTO(traffic_clear) struct traffic unrecorded = { 0 };
	AUTO_ERROR struct error ignored = { 0 };
	const char *shell = getenv("SHELL") ?: "/bin/sh";
	const struct outcome *outcome = self->outcome;

	if (self->init <= 0 || !outcome->exit_code || outcome->verdict == VERDICT_INTERRUPTED ||
	    !self->jar.plan->asked.offer_shell(self->jar.plan->asked.data, outcome))
		return;
	if (doors_any(&self->jar.plan->doors))
		reopen_doors(self);
	self->in_shell = true;
	self->done = channel_send_data(self->jar.channel, JAR_SHELL, 0, shell, strlen(shell)) < 0;
	wait_until_done(self);
	if (self->shell_error.what)
		say_error(&self->shell_error);
	error_clear(&self->shell_error);
	if (self->proxy)
		proxy_process_finish(TAKE(self->proxy), signals_or_deadline, 0, &unrecorded,
				     &ignored);
	results_after_shell(self->jar.plan, &self->trees);
}

/*
 * Taking the jar's mounts apart waits for RCU twice and frees every file on the tmpfs. Whoever
 * drops the last hold on the namespace does that work, and it must be neither we nor init, which we
 * wait for. A socket that waits in its own queue can be freed only by the collector of Unix
 * sockets, which since Linux 6.8 runs in a worker; so the namespace waits in the same queue.
 */
static void reap_and_leave_mounts(struct supervisor *self)
{
	int ends[2] = { -1, -1 };

	if (self->mount_namespace >= 0 && channel_open(ends) == 0) {
		channel_send_fd(ends[0], 0, 0, self->mount_namespace);
		channel_send_fd(ends[0], 0, 0, ends[1]);
	}
	fd_close(&self->mount_namespace);
	reap_init(self);
	/* The first close leaves that socket to the collector, and the second wakes it. */
	fd_close(&ends[1]);
	fd_close(&ends[0]);
}

/* A tool that gets any other signal can tidy up, as it would outside. */
static bool was_killed_at_work(const struct supervisor *self)
{
	int status = self->outcome->status;

	return self->may_start && (self->killed || self->unfinished > WORK_ASIDE ||
				   process_exit_code(status) == 128 + SIGKILL);
}

/* init takes a while to exit, so it is waited for as late as can be. */
static void finish(struct supervisor *self)
{
	AUTO_FREE char *disk = TAKE(self->jar.disk);
	struct error *failure = &self->outcome->error;
	AUTO_ERROR struct error error = { 0 };

	if (disk && self->outcome->has_stranded_files)
		error_remedy(failure,
			     "%s\nthe command's files stay below %s: delete that afterwards",
			     failure->remedy, disk);
	else if (disk_remove(disk, &self->jar.plan->caller, &error) < 0)
		say_error(&error);
	store_release(&self->leases, was_killed_at_work(self), self->trees.rewritten);
	if (self->jar.seal->finish)
		self->jar.seal->finish(&self->jar, self->outcome);
	fd_close(&self->jar.folder);
	hook_guard_end(self->hook_guard);
	trees_clear(&self->trees);
	loop_close(&self->loop);
	reap_and_leave_mounts(self);
	git_locks_clear(&self->locks);
	signals_close(&self->signals);
}

void jar_run(const struct plan *plan, struct outcome *outcome)
{
	struct supervisor self = {
		.outcome = outcome,
		.jar = { plan, plan->seal == SEAL_FILTER ? &filter_seal : &namespace_seal,
			 .channel = -1, .proxy = -1, .streams = { -1, -1, -1 }, .folder = -1 },
		.mount_namespace = -1,
		.signals = SIGNALS_INIT,
		.streams = STREAMS_INIT,
	};
	uint64_t began = clock_now();

	if (start(&self, &outcome->error) == 0)
		wait_until_done(&self);
	/* Unless init has said so, only its own end shows that the others are dead. */
	if (self.killed)
		reap_init(&self);
	outcome->wall_time = clock_now() - began;
	outcome->step = self.jar.step;
	deliver(&self);
	if (plan->asked.offer_shell)
		offer_shell(&self);
	finish(&self);
}
