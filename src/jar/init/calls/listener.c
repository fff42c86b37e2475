#include "jar/init/calls/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "jar/init/calls/handlers.h"

/* Since Linux 6.6: init runs at once, on the CPU of the task that waits for it. */
#define NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define NOTIF_SYNC_WAKE_UP 1UL

static int try_listening(const void *filter)
{
	char byte = 0;
	const struct iovec iov = { &byte, 1 };

	if (process_vm_readv(getpid(), &iov, 1, &iov, 1, 0) < 0 ||
	    (syscall(SYS_openat2, -1, NULL, NULL, 0) < 0 && errno != EINVAL))
		return -1;
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ?: filter_load(filter);
}

static bool may_read_descendants(void)
{
	AUTO_FREE char *scope = file_read(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", 16);

	return !scope || *scope < '2';
}

enum listening listener_probe(void)
{
	if (!may_read_descendants())
		return LISTENING_NONE;
	if (prctl(PR_GET_SECCOMP) == 0)
		return LISTENING_OWN;
	/* A chain of filters takes one listener. */
	if (caller_has_jar_listener())
		return LISTENING_OUTER;

	AUTO_FILTER struct filter filter = filter_make(FILTER_LISTEN, NULL);

	return process_result(process_call(try_listening, &filter)) == 0 ? LISTENING_OWN
									 : LISTENING_NONE;
}

/*
 * On a terminal the command shares the caller's process group, which has no number in the jar. A
 * shell takes it for group 0, and hands the terminal back to that. Only the supervisor can.
 */
static int64_t set_foreground(const struct listener *listener, const struct call *call)
{
	uint64_t id = call->notice.id;
	pid_t group;

	if (call_read(call, call_argument(call, 2), &group, sizeof(group)) < 0 || group != 0)
		return CALL_GOES_ON;
	/* The terminal is one of the jar's, and a nested jar takes it back when it ends. */
	if (getsid((pid_t)call->notice.pid) != 0)
		return 0;
	return channel_send_both(listener->jar->channel, JAR_TERMINAL, 0, &id, sizeof(id),
				 call->listener) < 0
		       ? CALL_GOES_ON
		       : CALL_ANSWERED;
}

static int64_t handle(struct listener *listener, const struct call *call)
{
	enum call_name name = filter_name_call(call->notice.data.arch, call->notice.data.nr);

	switch (name) {
	case CALL_RENAMEAT2:
		if ((unsigned int)call_argument(call, 4) == ASK_FOR_JAR)
			return 0;
		__attribute__((fallthrough));
	case CALL_RENAME:
	case CALL_RENAMEAT:
		return rename_handle(call, name);
	case CALL_SOCKETCALL:
		return socketcall_handle(call);
	case CALL_TCSETPGRP:
		return set_foreground(listener, call);
	default:
		return set_id_handle(&listener->guard, call, name);
	}
}

int listener_watch(struct loop *loop, struct loop_watch *watch, struct loop_watch next)
{
	if (watch->events)
		loop_drop(loop, watch);
	*watch = next;
	ioctl(watch->fd, NOTIF_SET_FLAGS, NOTIF_SYNC_WAKE_UP);
	return loop_watch(loop, watch, EPOLLIN);
}

bool listener_receive(struct loop *loop, struct loop_watch *watch, uint32_t events,
		      struct call *call)
{
	*call = (struct call){ watch->fd };
	if (events & EPOLLIN)
		return ioctl(call->listener, SECCOMP_IOCTL_NOTIF_RECV, &call->notice) == 0;
	loop_drop(loop, watch);
	return false;
}

static void on_call(void *data, uint32_t events)
{
	struct listener *listener = data;
	struct call call;

	if (listener_receive(listener->loop, &listener->watch, events, &call))
		call_answer(call.listener, call.notice.id, handle(listener, &call));
}

int listener_start(void *data, int fd)
{
	struct listener *listener = data;

	return listener_watch(listener->loop, &listener->watch,
			      (struct loop_watch){ fd, on_call, listener });
}
