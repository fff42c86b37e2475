#include "jar/setup.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"
#include "jar/builder/root.h"
#include "jar/builder/sources.h"
#include "jar/ids.h"
#include "jar/init/calls/listener.h"
#include "jar/init/network.h"

pid_t setup_fork(struct jar *jar, int *pidfd, struct error *error)
{
	unsigned long flags = CLONE_NEWUSER;

	jar->listening = listener_probe();
	/* The pids in the host's /proc would not be those of a new namespace. */
	if (jar->plan->settings->proc == PROC_FRESH)
		flags |= CLONE_NEWPID;

	/* Not clone3(): containers refuse it, as their filters cannot read its flags. */
	int fd = -1;
	pid_t pid = (pid_t)syscall(SYS_clone, flags | CLONE_PIDFD | SIGCHLD, NULL, &fd, NULL, NULL);

	if (pid < 0)
		return error_set(error, errno, "cannot make the jar's namespaces");
	*pidfd = fd;
	return pid;
}

/* The supervisor would have had to wait for these, had they come with the clone. */
static int leave_host(struct jar *jar, struct error *error)
{
	(void)jar;
	if (unshare(CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP) < 0)
		return error_set(error, errno,
				 "cannot make the jar's mount, ipc, uts and cgroup namespaces");
	return 0;
}

/*
 * If the supervisor has died before, init finds out when it next writes to the channel, which is
 * before the command starts.
 */
static int tie_lifetimes(struct jar *jar, struct error *error)
{
	/* Without a pid namespace, init must outlive the supervisor to end the others. */
	int result = jar->plan->settings->proc == PROC_FRESH
			     ? prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0)
			     : prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);

	return result < 0 ? error_set(error, errno, "cannot tie the jar's life to belljar's") : 0;
}

int setup_begin(struct jar *jar, struct error *error)
{
	/* clang-format off */
	static const struct {
		enum jar_step step;
		int (*run)(struct jar *jar, struct error *error);
	} steps[] = {
		{ STEP_UNSHARE, leave_host },
		{ STEP_IDS, ids_request },
		{ STEP_PROC, root_offer_proc },
		{ STEP_UNSHARE, network_make },
		{ STEP_MOUNTS, root_offer_sys },
		{ STEP_NETWORK, network_bring_up },
		{ STEP_IDS, ids_await },
		{ STEP_NETWORK, network_tune },
	};
	/* clang-format on */

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		jar->step = steps[i].step;
		if (steps[i].run(jar, error) < 0)
			return -1;
	}
	return 0;
}

int setup_meet(struct builder *builder, struct error *error)
{
	AUTO_MESSAGE struct message request = MESSAGE_INIT;

	builder->jar->step = STEP_IDS;
	if (builder->plan->caller.shifted) {
		if (builder_await(builder, JAR_MAP_IDS, &request, error) < 0 ||
		    ids_map_for(request.fd, &builder->plan->caller, error) < 0)
			return -1;
		channel_send(builder->jar->channel, JAR_MAPPED, 0);
	}
	return builder_await(builder, JAR_PROC, &builder->proc, error);
}

static int build(struct builder *builder, struct error *error)
{
	builder->jar->step = STEP_MOUNTS;
	if (!builder->site && sources_open(builder, error) < 0)
		return -1;
	builder->jar->step = STEP_IDS;
	if (ids_assume(&builder->plan->caller, error) < 0 ||
	    (builder->plan->caller.shifted && builder_tie(builder, error) < 0))
		return -1;
	builder->jar->step = STEP_MOUNTS;
	return root_build(builder, error);
}

int setup_build(struct builder *builder, struct error *error)
{
	return builder_visit(builder, build, error);
}

void setup_leave(struct builder *builder)
{
	root_leave_site(builder);
	sources_close(builder);
	free(TAKE(builder->layers.items));
	free(TAKE(builder->devices.items));
	message_clear(&builder->proc);
	fd_close(&builder->init);
}

int setup_enter(struct jar *jar, int root, struct error *error)
{
	/* No sooner: new ids close init to the builder's visits, and clear the death signal. */
	jar->step = STEP_IDS;
	if (ids_assume(&jar->plan->caller, error) < 0 || tie_lifetimes(jar, error) < 0)
		return -1;
	jar->step = STEP_PIVOT;
	return root_enter(jar, root, error);
}
