#include "jar/filter/calls/nest.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/fd.h"
#include "base/netlink.h"
#include "base/process.h"
#include "jar/filter/calls/traps.h"
#include "plan/caller.h"

#define DEPTH_MAX 4096
/* So few calls fit into a channel's buffer, and the outermost init never waits for an inner one. */
#define UNDER_WAY_MAX 32

struct waiting_call {
	struct call call;
	STAILQ_ENTRY(waiting_call) queue;
};

struct inner_jar {
	struct nest *nest;
	pid_t init;
	struct loop_watch channel;
	STAILQ_HEAD(, waiting_call) calls; /* it answers them in order */
	struct waiting_call *unsent;
	unsigned int under_way;
	LIST_ENTRY(inner_jar) peers;
};

/* An inner init's answer. The gift's descriptor comes beside it. */
struct reply {
	int64_t result;
	int32_t number, close_on_exec;
};

/* The innermost jar that @task lies in, or NULL. An init is its jar's subreaper. */
static struct inner_jar *find_jar(const struct nest *nest, pid_t task)
{
	struct process_info info;
	pid_t pid = task;

	for (int i = 0; LIST_FIRST(&nest->jars) && i < DEPTH_MAX && pid != getpid(); i++) {
		if (process_read(nest->proc, pid, &info) < 0) {
			if (pid == task)
				break;
			/* An ancestor has ended meanwhile, and its children have a new parent. */
			pid = task;
			continue;
		}
		pid = info.parent;
		for (struct inner_jar *jar = LIST_FIRST(&nest->jars); jar;
		     jar = LIST_NEXT(jar, peers))
			if (jar->init == pid)
				return jar;
	}
	return NULL;
}

/* Takes the gift's descriptor. Returns the call's result. */
static int64_t give(const struct call *call, struct gift *gift, int64_t result)
{
	AUTO_CLOSE int fd = fd_take(&gift->fd);
	int number = fd < 0 ? 0 : call_give_fd(call, fd, gift->number, gift->close_on_exec);

	if (number < 0)
		return -errno;
	return fd >= 0 && gift->number < 0 ? number : result;
}

/* A failure shuts the channel, which its reader finds out. */
static void send_more(struct inner_jar *jar)
{
	for (; jar->unsent && jar->under_way < UNDER_WAY_MAX; jar->under_way++) {
		const struct seccomp_notif *notice = &jar->unsent->call.notice;

		channel_send_data(jar->channel.fd, 0, 0, notice, sizeof(*notice));
		jar->unsent = STAILQ_NEXT(jar->unsent, queue);
	}
}

/* Has the jar around @pid judge the call. */
static void pass_on(struct nest *nest, const struct call *call, pid_t pid)
{
	struct inner_jar *jar = find_jar(nest, pid);
	struct trap trap = { *call, .gift.fd = -1 };

	if (!jar) {
		int64_t result = nest->handle(nest->data, &trap);

		call_answer(call->listener, call->notice.id, give(call, &trap.gift, result));
		return;
	}

	struct waiting_call *waiting = xcalloc(1, sizeof(*waiting));

	waiting->call = *call;
	STAILQ_INSERT_TAIL(&jar->calls, waiting, queue);
	jar->unsent = jar->unsent ?: waiting;
	send_more(jar);
}

void nest_route(struct nest *nest, const struct call *call)
{
	pass_on(nest, call, (pid_t)call->notice.pid);
}

/* On such a socket, as for a blackhole, connect() only waits and does not look at its address. */
static bool is_connecting_on_lo(int fd)
{
	struct tcp_info info = { 0 };
	int device = 0;

	getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){ sizeof(info) });
	getsockopt(fd, SOL_SOCKET, SO_BINDTOIFINDEX, &device, &(socklen_t){ sizeof(device) });
	return info.tcpi_state == TCP_SYN_SENT && device == LOOPBACK_INDEX;
}

static void take_reply(struct inner_jar *jar, const struct call *call, struct message *message)
{
	const struct reply *reply = (const struct reply *)message->data;
	const struct seccomp_data *data = &call->notice.data;
	bool is_harmless = rules_name_call(&traps_rules, data->arch, data->nr) == TRAP_CONNECT &&
			   reply->number == (int)call_argument(call, 0) &&
			   is_connecting_on_lo(message->fd);
	struct gift gift = { fd_take(&message->fd), reply->number, reply->close_on_exec };
	int64_t result = give(call, &gift, reply->result);

	if (result == CALL_GOES_ON && !is_harmless)
		pass_on(jar->nest, call, jar->init);
	else
		call_answer(call->listener, call->notice.id, result);
}

static struct waiting_call *take_oldest(struct inner_jar *jar)
{
	struct waiting_call *oldest = STAILQ_FIRST(&jar->calls);

	if (oldest)
		STAILQ_REMOVE_HEAD(&jar->calls, queue);
	return oldest;
}

static void forget(struct inner_jar *jar)
{
	LIST_REMOVE(jar, peers);
	for (struct waiting_call *waiting; (waiting = take_oldest(jar)); free(waiting))
		call_answer(waiting->call.listener, waiting->call.notice.id, -ENOSYS);
	loop_drop(jar->nest->loop, &jar->channel);
	free(jar);
}

/* An inner init is a program of the command's, so nothing is taken on trust. */
static void on_reply(void *data, uint32_t events)
{
	AUTO_MESSAGE struct message message = MESSAGE_INIT;
	struct inner_jar *jar = data;

	(void)events;
	if (channel_receive(jar->channel.fd, &message) < 0 || message.len != sizeof(struct reply) ||
	    !jar->under_way) {
		forget(jar);
		return;
	}

	AUTO_FREE struct waiting_call *waiting = take_oldest(jar);

	jar->under_way--;
	take_reply(jar, &waiting->call, &message);
	send_more(jar);
}

int64_t nest_handle(struct nest *nest, struct trap *trap)
{
	int ends[2];

	if (trap->arguments[1] != ASK_FOR_CALLS)
		return 0;
	if (channel_open(ends) < 0)
		return -errno;

	AUTO_FREE struct inner_jar *jar = xcalloc(1, sizeof(*jar));
	AUTO_CLOSE int theirs = ends[1];

	*jar = (struct inner_jar){ nest, trap_process(trap), { ends[0], on_reply, jar } };
	STAILQ_INIT(&jar->calls);
	if (fcntl(ends[0], F_SETFL, O_NONBLOCK) < 0 ||
	    loop_watch(nest->loop, &jar->channel, EPOLLIN) < 0) {
		fd_close(&ends[0]);
		return -errno;
	}
	LIST_INSERT_HEAD(&nest->jars, jar, peers);
	jar = NULL;
	trap->gift = (struct gift){ fd_take(&theirs), -1, true };
	return 0;
}

int nest_join(void)
{
	return prctl(ASK_FILTER_JAR, ASK_FOR_CALLS, 0, 0, 0);
}

int nest_serve(const struct nest *nest, int channel)
{
	AUTO_MESSAGE struct message message = MESSAGE_INIT;
	struct trap trap = { .call.listener = -1, .gift.fd = -1 };

	if (channel_receive(channel, &message) < 0 || message.len != sizeof(trap.call.notice))
		return -1;
	memcpy(&trap.call.notice, message.data, message.len);

	int64_t result = nest->handle(nest->data, &trap);
	const struct reply reply = { result, trap.gift.number, trap.gift.close_on_exec };
	AUTO_CLOSE int fd = trap.gift.fd;

	return channel_send_both(channel, 0, 0, &reply, sizeof(reply), fd);
}
