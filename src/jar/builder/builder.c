#include "jar/builder/builder.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/process.h"

/* How often a long visit is looked in on, and how long a cancelled one gets to end by itself. */
#define WATCH_MILLISECONDS 250

struct visit {
	struct builder *builder;
	int (*work)(struct builder *builder, struct error *error);
	struct error *error;
	bool done;
};

int builder_tie(const struct builder *builder, struct error *error)
{
	if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) < 0)
		return error_set(error, errno, "cannot tie the jar's life to belljar's");
	return getppid() == builder->supervisor ? 0
						: error_set(error, ESRCH, "lost the supervisor");
}

static int visitor_main(void *data)
{
	struct visit *visit = data;
	struct builder *builder = visit->builder;

	builder->jar->step = STEP_UNSHARE;
	if (setns(builder->init, CLONE_NEWUSER | CLONE_NEWNS) < 0)
		error_set(visit->error, errno, "cannot enter the jar's namespaces");
	else if (builder_tie(builder, visit->error) == 0)
		visit->done = visit->work(builder, visit->error) == 0;
	return 0;
}

/*
 * A mount can hang on a dead file server, and only SIGKILL ends that. It is the last resort, as the
 * visitor has our heap: one that ignores `cancelled` for so long is in the kernel, not in malloc().
 */
static void watch(struct builder *builder, pid_t pid, int pidfd)
{
	while (poll(&(struct pollfd){ pidfd, POLLIN, 0 }, 1, WATCH_MILLISECONDS) == 0) {
		if (builder->cancelled)
			kill(pid, SIGKILL);
		else
			builder->cancelled = builder->must_end(builder->deadline);
	}
	process_wait(pid);
}

int builder_visit(struct builder *builder,
		  int (*work)(struct builder *builder, struct error *error), struct error *error)
{
	struct visit visit = { builder, work, error };
	int dumpable = prctl(PR_GET_DUMPABLE);
	AUTO_CLOSE int pidfd = -1;

	builder->supervisor = getpid();

	pid_t pid = process_spawn_watched(visitor_main, &visit, CLONE_FILES, &pidfd);

	if (pid < 0)
		return error_set(error, errno, "cannot start a process for the jar's mounts");
	watch(builder, pid, pidfd);
	/* When the child changes its ids, the kernel closes the memory that both have. */
	if (builder->plan->caller.shifted && dumpable == 1)
		prctl(PR_SET_DUMPABLE, 1, 0, 0, 0);
	if (error->what && !visit.done)
		return -1;
	if (builder->must_end(builder->deadline))
		return error_set(error, ECANCELED, "the set-up was cut short");
	if (visit.done)
		return 0;
	error_set(error, 0, "lost the process that builds the jar's mounts");
	return error_remedy(error, "it was killed from outside, or for want of memory; run again");
}

int builder_await(struct builder *builder, enum jar_message type, struct message *message,
		  struct error *error)
{
	while (channel_receive(builder->jar->channel, message) == 0) {
		if (message->type == (int)type)
			return 0;
		if (message->type == JAR_STEP)
			builder->jar->step = message->value;
		if (message->type == JAR_ERROR)
			return message_to_error(message, error);
	}
	return jar_lose_init(error);
}

void builder_note_device(struct builder *builder, int tree)
{
	struct stat st;

	if (fstat(tree, &st) == 0)
		*LIST_ADD(&builder->devices) = st.st_dev;
}

void builder_note_fallback(struct builder *builder, struct fallback fallback)
{
	fallbacks_add(builder->fallbacks, fallback);
}
