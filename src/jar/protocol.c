#include "jar/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/mount-api.h"
#include "base/path.h"
#include "plan/caches.h"

int jar_await(const struct jar *jar, enum jar_message type, struct error *error)
{
	AUTO_MESSAGE struct message message = MESSAGE_INIT;

	if (channel_receive(jar->channel, &message) < 0)
		return error_set(error, errno, "lost the supervisor");
	if (message.type != (int)type)
		return error_set(error, ECANCELED, "the supervisor did not say go");
	return 0;
}

void jar_send_fallback(const struct jar *jar, const struct mount *mount, struct fallback fallback)
{
	channel_send_data(jar->channel, JAR_FALLBACK,
			  mount ? (int)(mount - jar->plan->mounts.items) : -1, &fallback,
			  sizeof(fallback));
}

void jar_send_error(const struct jar *jar, const struct error *error)
{
	channel_send(jar->channel, JAR_STEP, (int)jar->step);
	channel_send_error(jar->channel, JAR_ERROR, error);
}

int jar_become_user(const struct jar *jar, struct error *error)
{
	if (!jar->plan->caller.shifted)
		return 0;
	if (getgroups(0, NULL) != 0 && setgroups(0, NULL) < 0)
		return error_set(error, errno, "cannot leave root's groups");
	/* Uid 0 is not mapped, so the kernel sees no step down, and takes no capability. */
	if (setresgid(JAR_ID, JAR_ID, JAR_ID) < 0 || setresuid(JAR_ID, JAR_ID, JAR_ID) < 0)
		return error_set(error, errno, "cannot become the jar's user");
	return 0;
}

static unsigned int attributes_of(const struct mount *mount)
{
	/* A device that the user names has to work. */
	unsigned int attributes = path_below(mount->path, "/dev") ? ATTR_NOSUID : ATTR_PLAIN;

	return mount->kind == MOUNT_WRITE || mount->kind == MOUNT_LASTING
		       ? attributes
		       : attributes | ATTR_READ_ONLY;
}

int jar_take_source(const struct jar *jar, const struct mount *mount)
{
	AUTO_FREE char *stored = mount->kind == MOUNT_LASTING ? cache_tree(jar->plan, mount) : NULL;
	int tree = mount_clone(AT_FDCWD, stored ?: mount->text ?: mount->path);

	if (tree >= 0 && mount->kind != MOUNT_DEVICE &&
	    mount_restrict(tree, attributes_of(mount), true) < 0)
		fd_close(&tree);
	return tree;
}

bool jar_must_copy(const struct jar *jar, const struct mount *mount)
{
	return mount->kind == MOUNT_THROWAWAY && mount->rank == RANK_WORKSPACE &&
	       jar->plan->settings->workspace_mode == WORKSPACE_COPY;
}

static void let_go(int fd, int *null)
{
	struct stat st;

	if (fstat(fd, &st) < 0 || !(S_ISFIFO(st.st_mode) || S_ISSOCK(st.st_mode)))
		return;
	if (*null < 0)
		*null = open("/dev/null", O_RDWR | O_CLOEXEC);
	dup2(*null, fd);
}

void jar_let_streams_go(const struct jar *jar)
{
	AUTO_CLOSE int null = -1;

	let_go(STDIN_FILENO, &null);
	/* Otherwise the supervisor relays to it. */
	if (jar->streams[STDOUT_FILENO] < 0)
		let_go(STDOUT_FILENO, &null);
	FOR_EACH(fd, &jar->plan->kept_fds)
		if (*fd > STDERR_FILENO)
			let_go(*fd, &null);
}
