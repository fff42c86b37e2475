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
struct kept_runner {
	struct runner runner; /* first, for kept_of() */
	struct control_socket *control;
	unsigned int connections;
	struct loop_watch process;
};

static pid_t newest_pid(void *data)
{
	struct control_socket *control = data;

	if (control->load_file < 0)
		control->load_file = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
	return ranking_newest_pid(control->load_file);
}

static struct kept_runner *kept_of(struct runner *runner)
{
	return (struct kept_runner *)runner;
}

static void forget(struct kept_runner *kept)
{
	struct control_socket *control = kept->control;
	size_t len = 0;

	/* The last words of a runner that crashed still carry its label. */
	watcher_drain(control->watcher);
	FOR_EACH(runner, &control->runners)
		if (*runner != &kept->runner)
			control->runners.items[len++] = *runner;
	control->runners.len = len;
	watcher_note_waivers(control->watcher);
	loop_drop(control->loop, &kept->process);
	runner_clear(&kept->runner);
	free(kept);
}

static void on_process_ended(void *data, uint32_t events)
{
	struct kept_runner *kept = data;

	(void)events;
	kept->runner.detached = false;
	loop_watch(kept->control->loop, &kept->process, 0);
	if (!kept->connections)
		forget(kept);
}

static bool watch_process(struct kept_runner *kept)
{
	if (kept->process.fd < 0)
		kept->process.fd = (int)syscall(SYS_pidfd_open, kept->runner.pid, 0);
	return loop_watch(kept->control->loop, &kept->process, EPOLLIN) == 0;
}

static void on_connected(void *data, struct client *client)
{
	struct control_socket *control = data;
	struct request_scope *scope = xcalloc(1, sizeof(*scope));
	struct kept_runner *kept = xcalloc(1, sizeof(*kept));

	*kept = (struct kept_runner){
		.runner.pid = client->pid,
		.control = control,
		.connections = 1,
		.process = { -1, on_process_ended, kept },
	};
	*scope = (struct request_scope){
		.settings = control->plan->settings,
		.attempts = control->attempts,
		.skips = &control->skips,
		.runner = &kept->runner,
		.newest_pid = newest_pid,
		.data = control,
		.runners = &control->runners,
	};
	client->data = scope;
}

static void on_gone(void *data, struct client *client)
{
	AUTO_FREE struct request_scope *scope = client->data;
	struct kept_runner *kept = kept_of(scope->runner);

	(void)data;
	if (--kept->connections == 0 && !(kept->runner.detached && watch_process(kept)))
		forget(kept);
}

static size_t serve(void *data, struct client *client, const char *bytes, size_t len)
{
	struct control_socket *control = data;
	struct request_scope *scope = client->data;
	struct runner *own = scope->runner;
	bool begun = scope->begun;

	/* Once is enough for requests that came in one write. */
	if (bytes == client->in.data)
		watcher_drain(control->watcher);

	size_t used = request_serve(scope, bytes, len, &client->out);

	/* Any sooner, a blank runner would take attempts from the one that is to be resumed. */
	if (scope->runner != own) {
		kept_of(scope->runner)->connections++;
		free(kept_of(own));
	} else if (scope->begun && !begun) {
		*LIST_ADD(&control->runners) = own;
	}
	if (used && !memchr(bytes + used, '\n', len - used))
		watcher_note_waivers(control->watcher);
	return used;
}

static const struct service service = {
	.clients_max = CONNECTIONS_MAX,
	.full = "{\"ok\":false,\"error\":\"too many connections; keep one for each process\"}\n",
	.connected = on_connected,
	.gone = on_gone,
	.serve = serve,
};

static int open_socket(struct control_socket *control)
{
	const struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = CONTROL_PATH };

	if (mkdir(CONTROL_FOLDER, 0755) < 0 && errno != EEXIST)
		return -1;

	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0)
		return -1;
	control->server = server_open(control->loop, fd_take(&fd), &service, control);
	return control->server ? 0 : -1;
}

int control_open(struct control_socket *control, struct error *error)
{
	if (open_socket(control) == 0 || errno == EROFS || errno == EACCES || errno == ENOENT)
		return 0;
	return error_set(error, errno, "cannot listen on " CONTROL_PATH);
}

void control_adopt(struct control_socket *control, int fd, pid_t pid)
{
	if (!control->server)
		control->server = server_open(control->loop, -1, &service, control);
	server_adopt(control->server, fd, pid);
}
