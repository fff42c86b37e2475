#include "jar/builder/builder.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/mount-api.h"
#include "base/path.h"

/* A mount can hang on a dead file server, and without a pid namespace nothing else would end it. */
int builder_tie(struct builder *builder, struct error *error)
{
	if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) < 0)
		return error_set(error, errno, "cannot tie the jar's life to belljar's");
	return getppid() == builder->init ? 0 : error_set(error, ESRCH, "lost the jar's init");
}

int builder_become_user(struct builder *builder, struct error *error)
{
	/* New ids clear the death signal. */
	return jar_become_user(builder->jar, error) ?: builder_tie(builder, error);
}

void builder_note_device(struct builder *builder, int tree)
{
	struct stat st;

	if (fstat(tree, &st) == 0)
		*LIST_ADD(&builder->devices) = st.st_dev;
}

bool sources_owned(const struct builder *builder, const struct mount *mount)
{
	const struct caller *caller = &builder->plan->caller;

	if (caller->shifted)
		return source_of(builder, mount)->mapped;
	return mount->uid == caller->uid && mount->gid == caller->gid;
}

static enum obstacle why_copy_throwaway(const struct builder *builder, const struct mount *mount)
{
	if (jar_must_copy(builder->jar, mount) || !S_ISDIR(mount->mode))
		return OBSTACLE_CHOICE;
	if (builder->plan->caller.shifted && !sources_owned(builder, mount))
		return OBSTACLE_NO_ID_MAP;
	if (builder->plan->settings->workspace_mode == WORKSPACE_OVERLAY)
		return OBSTACLE_NONE;
	if (!sources_owned(builder, mount))
		return OBSTACLE_OWNER;
	if (!builder->has_listener)
		return OBSTACLE_NO_LISTENER;
	return OBSTACLE_NONE;
}

enum obstacle sources_why_copy(const struct builder *builder, const struct mount *mount)
{
	const mode_t open_to_all = S_IROTH | (mount->mode & S_IXUSR ? S_IXOTH : 0);

	if (mount->kind == MOUNT_THROWAWAY)
		return why_copy_throwaway(builder, mount);
	if (!builder->plan->caller.shifted || !mount->as_owner ||
	    !(S_ISDIR(mount->mode) || S_ISREG(mount->mode)))
		return OBSTACLE_NONE;
	if (mount->kind == MOUNT_WRITE && builder->plan->settings->io_uring == IO_URING_YES)
		return OBSTACLE_IO_URING;
	if (sources_owned(builder, mount))
		return OBSTACLE_NONE;
	if (mount->kind == MOUNT_WRITE)
		return OBSTACLE_NO_ID_MAP;
	if (mount->kind == MOUNT_READ && (mount->mode & open_to_all) != open_to_all)
		return OBSTACLE_PRIVATE;
	return OBSTACLE_NONE;
}

/* They are sent and not inherited, as mount_has_children() needs to be their only holder. */
static int receive_sources(struct builder *builder, struct error *error)
{
	AUTO_MESSAGE struct message message = MESSAGE_INIT;

	while (channel_receive(builder->jar->channel, &message) == 0) {
		if (message.type != JAR_SOURCE)
			return 0;
		builder->sources[message.value] =
			(struct source){ fd_take(&message.fd), *(bool *)message.data };
	}
	return error_set(error, errno, "cannot get the id-mapped paths from the supervisor");
}

/* Only root gets through to them. */
static int take_disk(const char *disk)
{
	AUTO_FREE char *slots = disk ? path_join(disk, JAR_DISK_SLOTS) : NULL;
	int tree = slots ? mount_clone(AT_FDCWD, slots) : -1;

	if (tree >= 0 && mount_restrict(tree, ATTR_PLAIN, false) < 0)
		fd_close(&tree);
	return tree;
}

int sources_open(struct builder *builder, struct error *error)
{
	AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);

	builder->sources = xcalloc(builder->plan->mounts.len, sizeof(*builder->sources));
	FOR_EACH(mount, &builder->plan->mounts)
		source_of(builder, mount)->tree = -1;
	if (root < 0 || mount_restrict(root, 0, true) < 0)
		return error_set(error, errno, "cannot make the jar's mounts private");
	if (builder->plan->caller.shifted && receive_sources(builder, error) < 0)
		return -1;
	builder->disk = take_disk(builder->jar->disk);
	FOR_EACH(mount, &builder->plan->mounts) {
		if ((!mount_shows_host(mount) && mount->kind != MOUNT_LASTING) ||
		    source_of(builder, mount)->tree >= 0 || sources_why_copy(builder, mount))
			continue;
		source_of(builder, mount)->tree = jar_take_source(builder->jar, mount);
		if (source_of(builder, mount)->tree >= 0 || mount->kind == MOUNT_THROWAWAY)
			continue;
		return error_set(error, errno, "cannot take %s into the jar (%s)", mount->path,
				 mount->why);
	}
	return 0;
}

/* Whether what the command writes can become root's, or root's group's, on the host. */
static bool writes_as_root(const struct builder *builder)
{
	FOR_EACH(mount, &builder->plan->mounts)
		if ((mount->kind == MOUNT_WRITE || mount->kind == MOUNT_LASTING) &&
		    !sources_why_copy(builder, mount) &&
		    (source_of(builder, mount)->mapped || builder->plan->caller.jar_gid == 0))
			return true;
	return false;
}

int builder_hand_over(struct builder *builder, struct error *error)
{
	if (channel_send_fd(builder->jar->channel, JAR_BUILT, 0, builder->root) < 0 ||
	    channel_send_data(builder->link, 0, writes_as_root(builder), builder->devices.items,
			      builder->devices.len * sizeof(dev_t)) < 0)
		return error_set(error, errno, "cannot hand the jar's root over");
	return 0;
}
