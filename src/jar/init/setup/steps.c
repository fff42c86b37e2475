#include "jar/init/setup/steps.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/libc.h"
#include "base/process.h"
#include "jar/builder/builder.h"
#include "jar/init/setup/network.h"
#include "plan/system.h"

static setup_step fork_builder, open_watcher, await_builder, await_go, open_services, reap_builder;

/*
 * The whole order of the set-up. The supervisor has cloned init into new user and pid namespaces,
 * and from then on only answers. If a step fails, the command does not start.
 */
/* clang-format off */
static const struct {
	enum jar_step topic;
	setup_step *in_init;
	int (*in_builder)(struct builder *builder, struct error *error);
} steps[] = {
	{ STEP_UNSHARE,    unshare_mounts },
	{ STEP_IDS,        request_id_map },	/* for root, the supervisor writes it */
	{ STEP_PROC,       mount_proc },
	{ STEP_IDS,        await_id_map },
	{ STEP_MOUNTS,     fork_builder },

	/* The builder's steps run beside init's next ones. */
	{ STEP_MOUNTS,     .in_builder = builder_tie },
	{ STEP_MOUNTS,     .in_builder = sources_open },	/* still as the caller */
	{ STEP_IDS,        .in_builder = builder_become_user },
	{ STEP_MOUNTS,     .in_builder = root_make_tmpfs },
	{ STEP_MOUNTS,     .in_builder = root_add_mounts },	/* the supervisor fills copies */
	{ STEP_MOUNTS,     .in_builder = root_seal },
	{ STEP_MOUNTS,     .in_builder = builder_hand_over },

	{ STEP_UNSHARE,    unshare_others },	/* the network above all */
	{ STEP_MOUNTS,     offer_sys },
	{ STEP_PREPARATION, forget_caller },	/* arguments, variables and descriptors */
	{ STEP_NETWORK,    bring_up_loopback },
	{ STEP_NETWORK,    tune_network },
	{ STEP_WATCHER,    open_watcher },	/* firewall rules, then routes */
	{ STEP_NETWORK,    open_entrances },	/* for a forwarded host or range */
	{ STEP_PRIVILEGES, limit_privileges },	/* the bounding set, and the seccomp filter */
	{ STEP_IDS,        become_user },

	{ STEP_MOUNTS,     await_builder },
	{ STEP_MOUNTS,     await_go },		/* unless a signal or the timeout has come */
	{ STEP_PIVOT,      enter_root },
	{ STEP_WATCHER,    open_services },	/* the control socket, /dev/log and the doors */
	{ STEP_PRIVILEGES, reap_builder },	/* no process with a capability is left */
	{ STEP_PRIVILEGES, drop_privileges },
};
/* clang-format on */

static _Noreturn void builder_main(struct builder *builder)
{
	struct error error = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		builder->jar->step = steps[i].topic;
		if (!steps[i].in_builder || steps[i].in_builder(builder, &error) == 0)
			continue;
		/* Without one, init has failed first, and says so itself. */
		if (error.what)
			jar_send_error(builder->jar, &error);
		_exit(EXIT_BELLJAR);
	}
	_exit(EXIT_SUCCESS);
}

/* The scheduler often queues a new process behind its busy parent, while another CPU idles. */
static void move_to_another_cpu(pid_t pid)
{
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus) < 0)
		return;
	CPU_CLR(sched_getcpu(), &cpus);
	sched_setaffinity(pid, sizeof(cpus), &cpus); /* refused if there is no other */
}

static int fork_builder(struct init *init, struct error *error)
{
	pid_t self = getpid();
	int ends[2];

	init->listening = listener_probe();
	if (channel_open(ends) < 0)
		return error_set(error, errno, "cannot start a process for the jar's mounts");

	AUTO_CLOSE int own_end = ends[0];
	AUTO_CLOSE int builder_end = ends[1];

	init->builder = fork();
	if (init->builder < 0)
		return error_set(error, errno, "cannot start a process for the jar's mounts");
	if (init->builder == 0) {
		fd_close(&own_end);
		builder_main(&(struct builder){ init->jar, init->jar->plan, self, builder_end,
						init->proc, init->proc_error,
						init->listening != LISTENING_NONE });
	}
	move_to_another_cpu(init->builder);
	init->link = fd_take(&own_end);
	return 0;
}

static int lost_builder(struct error *error)
{
	error_set(error, 0, "lost the process that builds the jar's mounts");
	return error_remedy(error, "it was killed from outside, or for want of memory; run again");
}

static int await_builder(struct init *init, struct error *error)
{
	AUTO_MESSAGE struct message built = MESSAGE_INIT;
	AUTO_CLOSE int link = fd_take(&init->link);
	struct pollfd ends[] = { { link, POLLIN }, { init->jar->channel, POLLRDHUP } };

	shutdown(link, SHUT_WR);
	/* The supervisor hangs up to end the set-up. */
	if (TEMP_FAILURE_RETRY(poll(ends, ARRAY_SIZE(ends), -1)) < 0 || ends[1].revents)
		kill(init->builder, SIGKILL);
	if (channel_receive(link, &built) < 0)
		return lost_builder(error);
	init->writes_as_root = built.value;
	init->listener = (struct listener){ init->jar, &init->loop,
					    .guard.own = { (dev_t *)TAKE(built.data),
							   built.len / sizeof(dev_t) } };
	return 0;
}

static int reap_builder(struct init *init, struct error *error)
{
	int status = process_wait(init->builder);

	init->builder = 0;
	return status == 0 ? 0 : lost_builder(error);
}

static int await_go(struct init *init, struct error *error)
{
	return jar_await(init->jar, JAR_GO, error);
}

static int open_watcher(struct init *init, struct error *error)
{
	struct watch_sockets sockets;

	if (watch_sockets_open(&sockets, init->jar->plan, error) < 0)
		return -1;
	return init_open_watcher(init, &(struct watch_source){ &sockets }, error);
}

/* The kernel queues ten messages or so, and then makes the sender wait. */
static void discard_message(void *watch, uint32_t events)
{
	(void)events;
	recv(((struct loop_watch *)watch)->fd, NULL, 0, 0);
}

/* Programs expect a socket behind /dev/log. The jar's takes every message and keeps none. */
static int open_syslog(struct init *init, struct error *error)
{
	const struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = SYSTEM_LOG_SOCKET };
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	init->syslog = (struct loop_watch){ fd, discard_message, &init->syslog };
	if (fd >= 0 && bind(fd, (const struct sockaddr *)&address, sizeof(address)) == 0 &&
	    loop_watch(&init->loop, &init->syslog, EPOLLIN) == 0)
		return 0;
	/* The user has hidden the folder, or closed it. */
	if (errno == EROFS || errno == EACCES || errno == ENOENT)
		return 0;
	return error_set(error, errno, "cannot listen on " SYSTEM_LOG_SOCKET);
}

static int open_services(struct init *init, struct error *error)
{
	const struct jar *jar = init->jar;

	if (watcher_may_open_control(jar->plan) &&
	    (watcher_open_control(init->watcher, error) < 0 || open_syslog(init, error) < 0))
		return -1;
	return init_open_doors(init, error);
}

static int set_up(struct init *init, struct error *error)
{
	AUTO_ERROR struct error later = { 0 };
	int result = 0;

	for (size_t i = 0; result == 0 && i < ARRAY_SIZE(steps); i++) {
		init->jar->step = steps[i].topic;
		result = steps[i].in_init ? steps[i].in_init(init, error) : 0;
	}
	/* If both fail, the user always hears of the builder's failure, whichever came first. */
	if (init->link >= 0)
		await_builder(init, &later);
	if (init->builder > 0)
		process_wait(init->builder);
	FOR_EACH(fallback, &init->fallbacks)
		jar_send_fallback(init->jar, NULL, *fallback);
	init->confinement = (struct confinement){ -1, .listen = listener_start, &init->listener };
	if (init->listening == LISTENING_OWN)
		init->confinement.sets |= FILTER_LISTEN | FILTER_SOCKETCALL;
	if (init->writes_as_root)
		init->confinement.sets |= FILTER_SET_ID | FILTER_NEW_SET_ID | FILTER_IO_URING;
	return result;
}

const struct seal namespace_seal = { CLONE_NEWUSER, set_up };
