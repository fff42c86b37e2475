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
#include "base/tcp.h"
#include "proxy/messages.h"

#define START_FAILED "cannot start the process that serves the doors"
#define CHECK_MILLISECONDS 50
/* A proxy that is delivering says so every second. */
#define SILENT_CHECKS_MAX (15000 / CHECK_MILLISECONDS)

struct proxy_process {
	pid_t pid;
	int channel;
	struct loop *loop;
	struct loop_watch files;
};

static int open_channel(int *ours, int *theirs)
{
	int ends[2];

	if (channel_open(ends) < 0)
		return -1;
	*ours = ends[0];
	*theirs = ends[1];
	return 0;
}

static int spawn(struct proxy_process *proxy)
{
	/* The one variable without which it might not load. */
	const char *libraries = getenv("LD_LIBRARY_PATH");
	AUTO_FREE char *variable = libraries ? xasprintf("LD_LIBRARY_PATH=%s", libraries) : NULL;
	char *const argv[] = { (char *)PROXY_NAME, NULL }, *const envp[] = { variable, NULL };
	AUTO_CLOSE int channel = -1;
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t all;

	if (open_channel(&proxy->channel, &channel) < 0)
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
		       ?: posix_spawn(&proxy->pid, "/proc/self/exe", &actions, &attributes, argv,
				      envp);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	errno = code;
	return code ? -1 : 0;
}

static void close_files(struct proxy_process *proxy)
{
	loop_drop(proxy->loop, &proxy->files);
}

/* It never waits for the proxy. The loop may report a request that has_message() has answered. */
static int send_files(int channel)
{
	char request;

	if (fcntl(channel, F_SETFL, O_NONBLOCK) < 0)
		return -1;

	ssize_t got = recv(channel, &request, 1, 0);

	if (got != 1)
		return got < 0 && errno == EAGAIN ? 0 : -1;
	for (size_t i = 0; i < ARRAY_SIZE(lookup_files); i++) {
		AUTO_CLOSE int fd =
			open(lookup_files[i], O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

		if (channel_send_fd(channel, 0, fd < 0 ? errno : 0, fd) < 0)
			return -1;
	}
	return 0;
}

static void serve_files(void *data, uint32_t events)
{
	struct proxy_process *proxy = data;

	(void)events;
	if (send_files(proxy->files.fd) < 0)
		close_files(proxy);
}

static void kill_and_free(struct proxy_process *proxy)
{
	close_files(proxy);
	fd_close(&proxy->channel);
	if (proxy->pid > 0) {
		kill(proxy->pid, SIGKILL);
		process_wait(proxy->pid);
	}
	free(proxy);
}

#define LIST_BYTES(list)                                         \
	{                                                        \
		(list).items, (list).len * sizeof(*(list).items) \
	}
#define TEXT_BYTES(text)                        \
	{                                       \
		text, (text) ? strlen(text) : 0 \
	}

static int send_config(struct proxy_process *proxy, const struct plan *plan, int *init_end)
{
	const struct proxy_config config = { plan->caller, getpid(), plan->doors };
	const struct iovec parts[] = { PROXY_CONFIG_PARTS(&plan->doors, LIST_BYTES, TEXT_BYTES) };
	AUTO_CLOSE int init = -1;
	AUTO_CLOSE int files = -1;

	if (open_channel(init_end, &init) < 0 || open_channel(&proxy->files.fd, &files) < 0 ||
	    loop_watch(proxy->loop, &proxy->files, EPOLLIN) < 0 ||
	    channel_send_both(proxy->channel, 0, 0, &config, sizeof(config), init) < 0 ||
	    channel_send_fd(proxy->channel, 0, 0, files) < 0)
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (channel_send_data(proxy->channel, 0, 0, parts[i].iov_base, parts[i].iov_len) <
		    0)
			return -1;
	return 0;
}

static int start(struct proxy_process *proxy, const struct plan *plan, int *init_end,
		 struct error *error)
{
	if (spawn(proxy) < 0 || send_config(proxy, plan, init_end) < 0)
		return error_set(error, errno, START_FAILED);
	/* The supervisor binds these, so that root can publish on a low port. */
	FOR_EACH(publication, &plan->doors.publications) {
		uint16_t port = publication->host_port;
		AUTO_CLOSE int fd = tcp_listen(AF_INET, &port);

		if (fd < 0) {
			error_fill(error, errno, "cannot publish port %u at 127.0.0.1:%u",
				   publication->jar_port, publication->host_port);
			return error_remedy(
				error, "choose another host port, or any free one: --publish 0:%u",
				publication->jar_port);
		}
		if (channel_send_fd(proxy->channel, 0, port, fd) < 0)
			return error_set(error, errno, START_FAILED);
	}
	return 0;
}

struct proxy_process *proxy_process_start(const struct plan *plan, struct loop *loop, int *jar_end,
					  struct error *error)
{
	struct proxy_process *proxy = xcalloc(1, sizeof(*proxy));
	AUTO_CLOSE int init_end = -1;

	*proxy = (struct proxy_process){ 0, -1, loop, { -1, serve_files, proxy } };
	if (start(proxy, plan, &init_end, error) < 0) {
		kill_and_free(proxy);
		return NULL;
	}
	*jar_end = fd_take(&init_end);
	return proxy;
}

static int receive(struct proxy_process *proxy, struct message *message, struct error *error)
{
	if (channel_receive(proxy->channel, message) == 0)
		return message->type == DOOR_FAILED ? message_to_error(message, error) : 0;
	error_fill(error, 0, "the process that serves the doors, " PROXY_NAME ", ended early");
	return error_remedy(error, "if nothing killed it, such as a lack of memory, this is a bug");
}

/* The proxy has read the command's bytes and we may be root, so nothing is taken on trust. */
static void unpack_traffic(struct traffic *traffic, const struct message *message)
{
	struct door_use use;

	for (size_t at = 0; at + sizeof(use) <= message->len; at += sizeof(use)) {
		memcpy(&use, message->data + at, sizeof(use));
		use.host[sizeof(use.host) - 1] = '\0';
		use.cause[sizeof(use.cause) - 1] = '\0';
		if ((unsigned int)use.kind <= DOOR_PUBLISH)
			traffic_add(traffic, &use);
	}
	traffic->unlisted = MAX(message->value, 0);
}

/* Waits a moment for one. A connection that it has yet to make may need a look-up. */
static bool has_message(struct proxy_process *proxy)
{
	struct pollfd fds[] = { { proxy->channel, POLLIN, 0 }, { proxy->files.fd, POLLIN, 0 } };

	poll(fds, ARRAY_SIZE(fds), CHECK_MILLISECONDS);
	if (fds[1].revents)
		serve_files(proxy, EPOLLIN);
	return fds[0].revents;
}

int proxy_process_await(struct proxy_process *proxy, bool (*must_end)(uint64_t deadline),
			uint64_t deadline, struct error *error)
{
	AUTO_MESSAGE struct message ready = MESSAGE_INIT;

	while (!has_message(proxy))
		if (must_end(deadline))
			return 0;
	return receive(proxy, &ready, error);
}

int proxy_process_finish(struct proxy_process *proxy, bool (*must_end)(uint64_t deadline),
			 uint64_t deadline, struct traffic *traffic, struct error *error)
{
	AUTO_MESSAGE struct message message = MESSAGE_INIT;
	int result = 0, silent = 0;

	channel_send(proxy->channel, DOOR_FINISH, deadline != 0);
	while (result == 0 && message.type != DOOR_TRAFFIC) {
		if (has_message(proxy)) {
			result = receive(proxy, &message, error);
			traffic->cut |= message.type == DOOR_CUT;
			silent = 0;
		} else if (++silent > SILENT_CHECKS_MAX) {
			kill(proxy->pid, SIGKILL);
		}
		if (must_end(deadline))
			shutdown(proxy->channel, SHUT_WR);
	}
	if (result == 0)
		unpack_traffic(traffic, &message);
	kill_and_free(proxy);
	return result;
}
