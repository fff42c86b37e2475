#include "watch/control/control.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/fd.h"
#include "watch/control/request.h"
#include "watch/server.h"

/* A runner, and what keeps it: a connection, or after `detach` its process. */
struct holding {
	struct runner runner; /* first, for holding_of() */
	struct control *control;
	unsigned int connections;
	struct loop_watch process;
};

static pid_t newest_pid(void *data)
{
	struct control *control = data;

	if (control->load_file < 0)
		control->load_file = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
	return census_newest_pid(control->load_file);
}

static struct holding *holding_of(struct runner *runner)
{
	return (struct holding *)runner;
}

static void forget(struct holding *holding)
{
	struct control *control = holding->control;
	size_t kept = 0;

	/* The last words of a runner that crashed still carry its label. */
	control->drain(control->data);
	FOR_EACH(runner, &control->runners)
		if (*runner != &holding->runner)
			control->runners.items[kept++] = *runner;
	control->runners.len = kept;
	control->excuse(control->data);
	loop_watch(control->loop, &holding->process, 0);
	fd_close(&holding->process.fd);
	runner_clear(&holding->runner);
	free(holding);
}

static void on_process_ended(void *data, uint32_t events)
{
	struct holding *holding = data;

	(void)events;
	holding->runner.detached = false;
	loop_watch(holding->control->loop, &holding->process, 0);
	if (!holding->connections)
		forget(holding);
}

static bool watch_process(struct holding *holding)
{
	if (holding->process.fd < 0)
		holding->process.fd = (int)syscall(SYS_pidfd_open, holding->runner.pid, 0);
	return loop_watch(holding->control->loop, &holding->process, EPOLLIN) == 0;
}

static void on_connected(void *data, struct client *client)
{
	struct control *control = data;
	struct request_scope *scope = xcalloc(1, sizeof(*scope));
	struct holding *holding = xcalloc(1, sizeof(*holding));
	struct ucred peer = { 0 };

	getsockopt(client->watch.fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	*holding = (struct holding){
		.runner.pid = peer.pid,
		.control = control,
		.connections = 1,
		.process = { -1, on_process_ended, holding },
	};
	*scope = (struct request_scope){
		.settings = control->plan->settings,
		.attempts = control->attempts,
		.runner = &holding->runner,
		.newest_pid = newest_pid,
		.data = control,
		.runners = &control->runners,
	};
	client->data = scope;
}

static void on_gone(void *data, struct client *client)
{
	AUTO_FREE struct request_scope *scope = client->data;
	struct holding *holding = holding_of(scope->runner);

	(void)data;
	if (--holding->connections == 0 && !(holding->runner.detached && watch_process(holding)))
		forget(holding);
}

static size_t serve(void *data, struct client *client, const char *bytes, size_t len)
{
	struct control *control = data;
	struct request_scope *scope = client->data;
	struct runner *own = scope->runner;
	bool begun = scope->begun;

	/* Once is enough for requests that came in one write. */
	if (bytes == client->in.data)
		control->drain(control->data);

	size_t used = request_serve(scope, bytes, len, &client->out);

	/* Any sooner, a blank runner would take attempts from the one that is to be resumed. */
	if (scope->runner != own) {
		holding_of(scope->runner)->connections++;
		free(holding_of(own));
	} else if (scope->begun && !begun) {
		*LIST_ADD(&control->runners) = own;
	}
	if (used && !memchr(bytes + used, '\n', len - used))
		control->excuse(control->data);
	return used;
}

static const struct service service = {
	.clients_max = CONNECTIONS_MAX,
	.full = "{\"ok\":false,\"error\":\"too many connections; keep one for each process\"}\n",
	.connected = on_connected,
	.gone = on_gone,
	.serve = serve,
};

static int open_socket(struct control *control, struct loop *loop)
{
	const struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = CONTROL_PATH };

	if (mkdir(CONTROL_FOLDER, 0755) < 0 && errno != EEXIST)
		return -1;

	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0)
		return -1;
	control->load_file = -1;
	control->loop = loop;
	control->server = server_open(loop, fd_take(&fd), &service, control);
	return control->server ? 0 : -1;
}

int control_open(struct control *control, struct loop *loop, struct error *error)
{
	if (open_socket(control, loop) == 0 || errno == EROFS || errno == EACCES || errno == ENOENT)
		return 0;
	return error_set(error, errno, "cannot listen on " CONTROL_PATH);
}
