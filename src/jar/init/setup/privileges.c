/* The steps in which init gives up what it had from the caller, and what the set-up needed. */
#include <errno.h>
#include <linux/keyctl.h>
#include <signal.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/process.h"
#include "jar/init/filter.h"
#include "jar/init/setup/steps.h"

/* Nothing of the caller's is left for the command, or for a flaw in init, to find. */
int forget_caller(struct init *init, struct error *error)
{
	const struct jar *jar = init->jar;
	const struct products *products = &jar->plan->asked.products;
	const int own[] = { jar->channel,
			    jar->proxy,
			    jar->folder,
			    init->link,
			    init->proc,
			    products->in[0] ?: -1,
			    products->in[1] ?: -1,
			    products->out ?: -1 };
	size_t count = ARRAY_SIZE(own);
	AUTO_FREE int *keep = xcalloc(count + jar->plan->kept_fds.len, sizeof(*keep));

	process_forget_caller();
	doors_forget_secrets(&jar->plan->doors);
	memcpy(keep, own, sizeof(own));
	FOR_EACH(fd, &jar->plan->kept_fds)
		keep[count++] = *fd;
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (jar->streams[fd] >= 0 && dup2(jar->streams[fd], fd) < 0)
			return error_set(error, errno, "cannot give the command its streams");
	if (fd_close_others(keep, count) < 0)
		return error_set(error, errno, "cannot close the caller's descriptors");
	return 0;
}

/*
 * New ids clear the death signal, so that comes second. If the supervisor has died before, init
 * finds the channel closed before the command starts.
 */
int become_user(struct init *init, struct error *error)
{
	if (jar_become_user(init->jar, error) < 0)
		return -1;

	/* Without a pid namespace, init must outlive the supervisor to end the others. */
	int result = init->jar->plan->settings->proc == PROC_FRESH
			     ? prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0)
			     : prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);

	return result < 0 ? error_set(error, errno, "cannot tie the jar's life to belljar's") : 0;
}

/*
 * A container may refuse the call, and a user's quota of keys may be used up. The caller's
 * keyring is then still within reach, and the filter has to refuse all use of keys.
 */
static bool join_new_keyring(void)
{
	return syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NULL) >= 0;
}

static int empty_bounding_set(void)
{
	for (cap_value_t capability = 0; capability < cap_max_bits(); capability++)
		if (cap_drop_bound(capability) < 0)
			return -1;
	return 0;
}

static int install(unsigned int sets, struct error *error)
{
	if (filter_install(sets) < 0)
		return error_set(error, errno, "cannot install the seccomp filter");
	return 0;
}

/* The set-up can go on after this. */
int limit_privileges(struct init *init, struct error *error)
{
	unsigned int sets = FILTER_BASE;

	if (init->jar->plan->settings->io_uring != IO_URING_YES)
		sets |= FILTER_IO_URING;
	if (init->listening == LISTENING_NONE) {
		fallbacks_add(&init->fallbacks, (struct fallback){ FALLBACK_NO_LISTENER });
		sets |= FILTER_SOCKETCALL;
	}
	if (!init->jar->plan->caller.shifted)
		sets |= FILTER_GROUPS;
	if (empty_bounding_set() < 0)
		return error_set(error, errno, "cannot drop the capabilities");
	return install(sets, error);
}

int drop_privileges(struct init *init, struct error *error)
{
	unsigned int sets = 0;

	if (!join_new_keyring()) {
		fallbacks_add(&init->fallbacks, (struct fallback){ FALLBACK_NO_KEYRING, errno });
		sets |= FILTER_KEYS;
	}
	if (process_drop_rights() < 0)
		return error_set(error, errno, "cannot drop the capabilities");
	return sets ? install(sets, error) : 0;
}
