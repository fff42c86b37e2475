#include "jar/host/proxy-process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/process.h"
#include "proxy/lookup-files.h"
#include "proxy/messages.h"
#include "proxy/orders.h"
#include "proxy/proxy-main.h"
#include "proxy/tcp.h"

#define CHECK_MILLISECONDS 50
/* A doorman that is delivering says so every second. */
#define SILENT_CHECKS_MAX (15000 / CHECK_MILLISECONDS)

struct proxy_process {
	pid_t pid;
	int channel;
	struct loop *loop;
	struct loop_watch files;
};

/* `doors` is only borrowed. */
static void orders_clear(struct door_orders *orders)
{
	fd_close(&orders->init);
	fd_close(&orders->files);
	FOR_EACH(port, &orders->ports)
		fd_close(&port->fd);
	free(orders->ports.items);
}

/* The supervisor does this, so that root can publish on a low port. */
static int bind_ports(struct door_orders *orders, struct error *error)
{
	FOR_EACH(publication, &orders->doors.publications) {
		struct bound_port *bound = LIST_ADD(&orders->ports);

		bound->port = publication->host_port;
		bound->fd = tcp_listen(AF_INET, &bound->port);
		if (bound->fd >= 0)
			continue;
		error_fill(error, errno, "cannot publish port %u at 127.0.0.1:%u",
			   publication->jar_port, publication->host_port);
		return error_remedy(error,
				    "choose another host port, or any free one: --publish 0:%u",
				    publication->jar_port);
	}
	return 0;
}

static int open_channel(int *ours, int *theirs)
{
	int ends[2];

	if (channel_open(ends) < 0)
		return -1;
	*ours = ends[0];
	*theirs = ends[1];
	return 0;
}

static int spawn(struct proxy_process *doorman)
{
	/* The one variable without which it might not load. */
	const char *libraries = getenv("LD_LIBRARY_PATH");
	AUTO_FREE char *variable = libraries ? xasprintf("LD_LIBRARY_PATH=%s", libraries) : NULL;
	char *const argv[] = { (char *)PROXY_NAME, NULL }, *const envp[] = { variable, NULL };
	AUTO_CLOSE int channel = -1;
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t all;

	if (open_channel(&doorman->channel, &channel) < 0)
		return -1;
	/* Ctrl-C and Ctrl-Z are the command's, whose clean-up may still need its doors. */
	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);

	int code = posix_spawn_file_actions_adddup2(&actions, channel, PROXY_CHANNEL);

	for (int fd = STDIN_FILENO; !code && fd <= STDOUT_FILENO; fd++)
		code = posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
	code = code
		       ?: posix_spawn(&doorman->pid, "/proc/self/exe", &actions, &attributes, argv,
				      envp);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	errno = code;
	return code ? -1 : 0;
}

static void close_files(struct proxy_process *doorman)
{
	loop_watch(doorman->loop, &doorman->files, 0);
	fd_close(&doorman->files.fd);
}

static void serve_files(void *data, uint32_t events)
{
	struct proxy_process *doorman = data;

	(void)events;
	if (lookup_files_serve(doorman->files.fd) < 0)
		close_files(doorman);
}

static void dismiss(struct proxy_process *doorman)
{
	close_files(doorman);
	fd_close(&doorman->channel);
	if (doorman->pid > 0) {
		kill(doorman->pid, SIGKILL);
		process_wait(doorman->pid);
	}
	free(doorman);
}

struct proxy_process *proxy_process_start(const struct plan *plan, struct loop *loop, int *jar_end,
					  struct error *error)
{
	AUTO(orders_clear)
	struct door_orders orders = { plan->caller, getpid(), plan->doors, -1, -1 };
	AUTO_CLOSE int init_end = -1;

	if (bind_ports(&orders, error) < 0)
		return NULL;

	struct proxy_process *doorman = xcalloc(1, sizeof(*doorman));

	*doorman = (struct proxy_process){ 0, -1, loop, { -1, serve_files, doorman } };
	if (spawn(doorman) < 0 || open_channel(&init_end, &orders.init) < 0 ||
	    open_channel(&doorman->files.fd, &orders.files) < 0 ||
	    loop_watch(loop, &doorman->files, EPOLLIN) < 0 ||
	    door_orders_send(doorman->channel, &orders) < 0) {
		error_fill(error, errno, "cannot start the process that serves the doors");
		dismiss(doorman);
		return NULL;
	}
	*jar_end = fd_take(&init_end);
	return doorman;
}

static int hear(struct proxy_process *doorman, struct message *message, struct error *error)
{
	if (channel_receive(doorman->channel, message) == 0)
		return message->type == DOOR_FAILED ? message_to_error(message, error) : 0;
	error_fill(error, 0, "the process that serves the doors, " PROXY_NAME ", ended early");
	return error_remedy(error, "if nothing killed it, such as a lack of memory, this is a bug");
}

int proxy_process_await(struct proxy_process *doorman, struct error *error)
{
	AUTO_MESSAGE struct message ready = MESSAGE_INIT;

	return hear(doorman, &ready, error);
}

/* The doorman has read the command's bytes and we may be root, so nothing is taken on trust. */
static void unpack_traffic(struct traffic *traffic, const struct message *message)
{
	struct door_use use;

	for (size_t at = 0; at + sizeof(use) <= message->len; at += sizeof(use)) {
		memcpy(&use, message->data + at, sizeof(use));
		use.host[sizeof(use.host) - 1] = '\0';
		use.cause[sizeof(use.cause) - 1] = '\0';
		if ((unsigned int)use.kind <= DOOR_PUBLISH)
			*LIST_ADD(traffic) = use;
	}
	traffic->unlisted = MAX(message->value, 0);
}

/* Waits a moment for it to speak. A connection that it has yet to make may need a look-up. */
static bool speaks(struct proxy_process *doorman)
{
	struct pollfd fds[] = { { doorman->channel, POLLIN, 0 }, { doorman->files.fd, POLLIN, 0 } };

	poll(fds, ARRAY_SIZE(fds), CHECK_MILLISECONDS);
	if (fds[1].revents)
		serve_files(doorman, EPOLLIN);
	return fds[0].revents;
}

int proxy_process_finish(struct proxy_process *doorman, bool (*must_end)(uint64_t deadline),
			 uint64_t deadline, struct traffic *traffic, struct error *error)
{
	AUTO_MESSAGE struct message message = MESSAGE_INIT;
	int result = 0, silent = 0;

	channel_send(doorman->channel, DOOR_FINISH, deadline != 0);
	while (result == 0 && message.type != DOOR_TRAFFIC) {
		if (speaks(doorman)) {
			result = hear(doorman, &message, error);
			traffic->cut |= message.type == DOOR_CUT;
			silent = 0;
		} else if (++silent > SILENT_CHECKS_MAX) {
			kill(doorman->pid, SIGKILL);
		}
		if (must_end(deadline))
			shutdown(doorman->channel, SHUT_WR);
	}
	if (result == 0)
		unpack_traffic(traffic, &message);
	dismiss(doorman);
	return result;
}
