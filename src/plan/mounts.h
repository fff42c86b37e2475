/* The jar's file tree, as a list. Whatever comes from the host keeps the path it has there. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "base/memory.h"

enum mount_kind {
	MOUNT_READ,	 /* a host path, read-only */
	MOUNT_WRITE,	 /* a host path whose changes last */
	MOUNT_THROWAWAY, /* a host path, writable for this run: an overlay or a copy */
	MOUNT_CACHE,	 /* a host folder, as an overlay or else read-only */
	MOUNT_DEVICE,	 /* a host device */
	MOUNT_SCRATCH,	 /* an empty writable folder */
	MOUNT_LASTING,	 /* a folder from the store of caches, whose entry is the text */
	MOUNT_SHARED,	 /* under the filter seal, a scratch folder that is the host's */
	MOUNT_HIDE,	 /* an empty read-only cover */
	MOUNT_TEXT,	 /* a generated file that covers the host's */
	MOUNT_PROC,
	MOUNT_SYS,
	MOUNT_CGROUP, /* with a text, the hierarchy of version 1 that has those controllers */
	MOUNT_PTS,
	/* These are no mounts: they are made in the jar's own folders, never in the host's. */
	MOUNT_FOLDER,
	MOUNT_FILE,
	MOUNT_LINK,
};

/* Who asked for an entry. Of two for the same path, the higher rank wins. */
enum mount_rank {
	RANK_ROUTE,
	RANK_TOOL,
	RANK_SYSTEM,
	RANK_JAR,
	RANK_WORKSPACE,
	RANK_USER
};

struct mount {
	enum mount_kind kind;
	enum mount_rank rank;
	char *path; /* absolute, and free of links but for its last name */
	char *text; /* a file's content, a link's target, or a device's path on the host */
	char *why;
	mode_t mode; /* with the type of file */
	uid_t uid;   /* the owner on the host */
	gid_t gid;
	bool as_owner;	   /* a root caller's jar gets that owner's rights here */
	bool missing;	   /* a folder to make on the host first */
	bool read_only;	   /* a throwaway path that stands in for a `read` */
	bool moves;	   /* under the filter seal: see plan/filter/fit.h */
	bool stays;	   /* there, a fresh folder that does not move, and so cannot be written */
	bool tied;	   /* there, a cache that is of use only with one jar's folder */
	const char *stamp; /* a file in a cache that gets the time of the run */
};

/* Parents come before what lies below them, once mounts_settle() has run. */
struct mounts {
	struct mount *items;
	size_t len;
};

void mounts_clear(struct mounts *mounts);

/* Adds an entry that needs nothing of the host. It is valid until the next one is added. */
struct mount *mounts_add(struct mounts *mounts, enum mount_kind kind, enum mount_rank rank,
			 const char *path, const char *why);

/*
 * Adds the host's @path at the place that it really has, and the links that lead there.
 * Returns NULL and sets errno if it cannot be reached.
 */
struct mount *mounts_add_host(struct mounts *mounts, enum mount_kind kind, enum mount_rank rank,
			      const char *path, const char *why);

/* Adds only the links on the way to @path, and returns its real path, or NULL and errno. */
char *mounts_add_route(struct mounts *mounts, const char *path);

void mounts_remove(struct mounts *mounts, struct mount *mount);

/* Sorts the list, and drops each entry that another one replaces, hides or shows already. */
void mounts_settle(struct mounts *mounts);

/* The innermost real mount at or above @path, or NULL. */
const struct mount *mounts_holder(const struct mounts *mounts, const char *path);

/* Whether a real mount lies at exactly @path. The list must be settled. */
bool mounts_covers(const struct mounts *mounts, const char *path);

/* Whether the jar has what the host has at the real @path. The list must be settled. */
bool mounts_show(const struct mounts *mounts, const char *path);

/* Whether the command finds the host's files under this entry. */
bool mount_shows_host(const struct mount *mount);

/* The word for a kind in `belljar explain`. */
const char *mount_kind_name(enum mount_kind kind);
