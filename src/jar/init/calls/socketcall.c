#include "jar/init/calls/handlers.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/capability.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/process.h"

struct socket_request {
	int32_t family, type, protocol;
};

static int64_t give_socket(const struct call *call, const struct socket_request *request)
{
	AUTO_CLOSE int fd =
		socket(request->family, request->type | SOCK_CLOEXEC, request->protocol);
	int number = fd < 0 ? -1 : call_give_fd(call, fd, -1, request->type & SOCK_CLOEXEC);

	return number < 0 ? -errno : number;
}

/* A nested jar's socket belongs in its own network. There is no way back, so a child goes. */
static int64_t give_inner_socket(const struct call *call, const struct socket_request *request,
				 int network)
{
	AUTO_CLOSE int users = call_open_proc(call, "ns/user", O_RDONLY);
	pid_t pid = users < 0 ? -1 : fork();

	if (pid == 0) {
		if (setns(users, CLONE_NEWUSER) < 0 || setns(network, CLONE_NEWNET) < 0 ||
		    cap_set_proc(cap_init()) < 0)
			_exit(EXIT_FAILURE);
		call_answer(call->listener, call->notice.id, give_socket(call, request));
		_exit(EXIT_SUCCESS);
	}
	return pid > 0 && process_wait(pid) == 0 ? CALL_ANSWERED : -ENOSYS;
}

int64_t socketcall_handle(const struct call *call)
{
	AUTO_CLOSE int network = call_open_proc(call, "ns/net", O_RDONLY);
	struct stat theirs, ours;
	struct socket_request request;

	if (network < 0 || fstat(network, &theirs) < 0 || stat("/proc/self/ns/net", &ours) < 0)
		return -ENOSYS;
	if (call_read(call, call_argument(call, 1), &request, sizeof(request)) < 0)
		return -errno;
	if (request.family == AF_VSOCK)
		return -EAFNOSUPPORT;
	return theirs.st_ino == ours.st_ino ? give_socket(call, &request)
					    : give_inner_socket(call, &request, network);
}
