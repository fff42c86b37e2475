#include "outcome/fallback.h"

#include <string.h>

void fallbacks_add(struct fallbacks *fallbacks, struct fallback fallback)
{
	fallback.path = fallback.path ? xstrdup(fallback.path) : NULL;
	*LIST_ADD(fallbacks) = fallback;
}

void fallbacks_clear(struct fallbacks *fallbacks)
{
	FOR_EACH(fallback, fallbacks)
		free(fallback->path);
	free(fallbacks->items);
	*fallbacks = (struct fallbacks){ 0 };
}

/* clang-format off */
static const char *const obstacles[] = {
	[OBSTACLE_NO_ID_MAP] = "it cannot be id-mapped",
	[OBSTACLE_PRIVATE] = "it is private, and cannot be id-mapped",
	[OBSTACLE_UNREADABLE] = "the jar's user may not read it",
	[OBSTACLE_OWNER] = "another user or group owns it",
	[OBSTACLE_OWNER_OF_PART] = "another user or group owns it, in part",
	[OBSTACLE_ACCESS_LIST] = "an access list in it names another user or group",
	[OBSTACLE_IO_URING] = "io_uring could make set-uid files behind the filter's back",
	[OBSTACLE_NO_LISTENER] = "an overlay could not rename its folders, as this host allows no seccomp listener",
	[OBSTACLE_NO_ATTRIBUTES] = "this kernel's tmpfs has no user attributes for an overlay",
	[OBSTACLE_NO_OVERLAY] = "the kernel offers no overlay to a user namespace",
	[OBSTACLE_NO_CLONE] = "it cannot be mounted a second time",
	[OBSTACLE_MOUNT_BELOW] = "another mount lies below it",
	[OBSTACLE_UPPER_LAYER] = "its upper layer cannot be filled",
	[OBSTACLE_STACKED] = "overlays stack only two deep, and not on every file system",
	[OBSTACLE_NO_MOUNTS] = "the filter seal cannot mount it",
	[OBSTACLE_NO_DISK] = "TMPDIR, /var/tmp and /tmp offer no disk for it",
};

/* A sentence is the first part, the path, the second part, and then the obstacle or the code. */
static const char *const sentences[][2] = {
	[FALLBACK_NO_IPV6] = { "the jar has no IPv6, as the host has none", "" },
	[FALLBACK_NO_LISTENER] = { "renames between mounts and i386's sockets fail: this host allows no seccomp listener", "" },
	[FALLBACK_NO_OTHER_USER] = { "the command keeps uid 0, without capabilities: root may not become another user here", "" },
	[FALLBACK_HOST_NAME] = { "the jar keeps the host's name: cannot set another", "" },
	[FALLBACK_NO_LOW_PORTS] = { "ports below 1024 and ping do not work: cannot write to /proc/sys", "" },
	[FALLBACK_NO_KNOCKS] = { "a forwarded host accepts even while its service is down: the kernel cannot divert connections", "" },
	[FALLBACK_NO_KEYRING] = { "keyrings are refused: cannot make a new one", "" },
	[FALLBACK_NO_SIGNAL_SCOPE] = { "the command can signal its user's other processes: the kernel cannot scope signals", "" },
	[FALLBACK_EMPTY_VIEW] = { "", " is empty: the host refuses a fresh one" },
	[FALLBACK_STAYS_ROOT] = { "the command keeps uid 0, without capabilities: only root can use ", "" },
	[FALLBACK_CLOSED] = { "", " is closed to the command: it holds the workspace, its copy, or more that must be kept from it" },
	[FALLBACK_COPIED] = { "", " is copied: " },
	[FALLBACK_WRITTEN_BACK] = { "", " is copied, and written back at the end: " },
	[FALLBACK_IN_MEMORY] = { "the copy of ", " takes memory: " },
	[FALLBACK_EMPTY_CACHE] = { "", " is empty: " },
	[FALLBACK_READ_ONLY_CACHE] = { "", " is read-only: " },
	[FALLBACK_FIXED_FOLDERS] = { "the folders in ", " cannot be deleted: it is too large to copy, and " },
};
/* clang-format on */

const char *obstacle_describe(enum obstacle obstacle)
{
	return obstacles[obstacle] ?: "";
}

char *fallback_describe(const struct fallback *fallback)
{
	const char *const *parts = sentences[fallback->kind];
	AUTO_FREE char *cause = fallback->code ? xasprintf(" (%s)", strerror(fallback->code))
					       : xstrdup(obstacle_describe(fallback->obstacle));

	return xasprintf("%s%s%s%s", parts[0], fallback->path ?: "", parts[1], cause);
}
