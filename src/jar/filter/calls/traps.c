#include "jar/filter/calls/traps.h"

#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"
#include "jar/init/calls/listener.h"

/* How long a task's name stands without a second look. */
#define OWNER_MEMORY (20 * MILLISECOND)

const struct owner *traps_owner(struct traps *traps, const struct trap *trap)
{
	pid_t task = (pid_t)trap->call.notice.pid;

	if (task != traps->task || clock_now() > traps->owner_deadline) {
		owner_clear(&traps->owner);
		owner_describe(traps->search.proc, trap_process(trap), &traps->owner);
		traps->task = task;
		traps->owner_deadline = clock_now() + OWNER_MEMORY;
	}
	return &traps->owner;
}

bool traps_hold(struct traps *traps, ino_t socket)
{
	AUTO(owner_clear) struct owner owner = { 0 };

	owner_find(&traps->search, NULL, socket, &owner);
	return owner_pid(&owner);
}

static int64_t handle(void *data, struct trap *trap)
{
	const struct seccomp_data *asked = &trap->call.notice.data;
	struct traps *traps = data;

	if (trap_read(trap, rules_name_call(&traps_rules, asked->arch, asked->nr)) < 0)
		return trap_failure();
	switch (trap->name) {
	/* These are the outermost jar's alone. */
	case TRAP_ASK:
		return traps->nest.is_inner ? CALL_GOES_ON : nest_handle(&traps->nest, trap);
	case TRAP_SOCKET:
		return traps->nest.is_inner ? CALL_GOES_ON : socket_handle(traps, trap);
	case TRAP_SOCKETPAIR:
		return (int)trap->arguments[0] == AF_TIPC ? -EAFNOSUPPORT : CALL_GOES_ON;
	case TRAP_SETSOCKOPT:
		return traps->nest.is_inner ? CALL_GOES_ON : option_handle(traps, trap);
	case TRAP_SOCKETCALL:
		return CALL_GOES_ON;
	case TRAP_CONNECT:
		return connect_handle(traps, trap);
	case TRAP_SENDTO:
	case TRAP_SENDMSG:
	case TRAP_SENDMMSG:
		return send_handle(traps, trap);
	case TRAP_RECVFROM:
	case TRAP_RECVMSG:
		return sinks_receive(&traps->sinks, trap);
	case TRAP_PRLIMIT:
		return limits_handle(traps, trap);
	case TRAP_GETDENTS:
		return listing_handle(traps, trap);
	default:
		return attributes_handle(traps, trap);
	}
}

static void on_call(void *data, uint32_t events)
{
	struct traps *traps = data;
	struct call call;

	if (listener_receive(traps->loop, &traps->calls, events, &call))
		nest_route(&traps->nest, &call);
}

static void on_relayed_call(void *data, uint32_t events)
{
	struct traps *traps = data;

	(void)events;
	if (nest_serve(&traps->nest, traps->calls.fd) < 0)
		loop_drop(traps->loop, &traps->calls);
}

int traps_listen(void *data, int fd)
{
	struct traps *traps = data;

	return listener_watch(traps->loop, &traps->calls,
			      (struct loop_watch){ fd, on_call, traps });
}

void traps_drain(void *data)
{
	sinks_drain(&((struct traps *)data)->sinks);
}

int traps_open(struct traps *traps, bool nested, struct error *error)
{
	int proc = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);

	clock_gettime(CLOCK_REALTIME_COARSE, &traps->began);
	traps->search = (struct owner_search){ &traps->sockets, proc };
	traps->nest = (struct nest){ traps->loop, proc, handle, traps, nested };
	traps->lookups.traps = traps->sinks.traps = traps;
	if (proc < 0 || sinks_open(&traps->sinks) < 0)
		return error_set(error, errno, "cannot watch the command's calls");
	if (services_open(&traps->services, traps->jar, error) < 0)
		return -1;
	if (!nested)
		return 0;
	traps->calls = (struct loop_watch){ nest_join(), on_relayed_call, traps };
	if (traps->calls.fd < 0 || loop_watch(traps->loop, &traps->calls, EPOLLIN) < 0)
		return error_set(error, errno, "cannot get the command's calls from the outer jar");
	return 0;
}
