/* The second choices that a run takes where the host refuses the first. None weakens the seal. */
#pragma once

#include "base/strv.h"

enum fallback_kind {
	FALLBACK_NO_IPV6,
	FALLBACK_NO_LISTENER,
	FALLBACK_NO_OTHER_USER,
	/* These have a `code`. */
	FALLBACK_HOST_NAME,
	FALLBACK_NO_LOW_PORTS,
	FALLBACK_NO_KNOCKS,
	FALLBACK_NO_KEYRING,
	FALLBACK_NO_SIGNAL_SCOPE,
	FALLBACK_EMPTY_VIEW, /* and a `path`: /sys, or a tree of cgroups */
	FALLBACK_STAYS_ROOT, /* these two have only a `path` */
	FALLBACK_CLOSED,
	/* These have a `path` and an `obstacle`. */
	FALLBACK_COPIED,
	FALLBACK_WRITTEN_BACK,
	FALLBACK_IN_MEMORY,
	FALLBACK_EMPTY_CACHE,
	FALLBACK_READ_ONLY_CACHE,
	FALLBACK_FIXED_FOLDERS,
	FALLBACK_KINDS
};

/* What a forwarded range needs, and a forwarded host if it is to avoid FALLBACK_NO_KNOCKS. */
#define LOAD_KNOCK_MODULES \
	"on the host, run: sudo modprobe -a nf_tables nfnetlink_log nft_log nft_socket nft_tproxy"

/* Why a host path is not shown through a mount or an overlay. */
enum obstacle {
	OBSTACLE_NONE,
	OBSTACLE_CHOICE, /* a copy is the first choice, and so no fallback */
	OBSTACLE_NO_ID_MAP,
	OBSTACLE_PRIVATE,
	OBSTACLE_UNREADABLE,
	OBSTACLE_OWNER,
	OBSTACLE_OWNER_OF_PART,
	OBSTACLE_ACCESS_LIST,
	OBSTACLE_IO_URING,
	OBSTACLE_NO_LISTENER,
	OBSTACLE_NO_ATTRIBUTES,
	OBSTACLE_NO_OVERLAY,
	OBSTACLE_NO_CLONE,
	OBSTACLE_MOUNT_BELOW,
	OBSTACLE_UPPER_LAYER,
	OBSTACLE_STACKED,
	OBSTACLE_NO_DISK,
	OBSTACLE_NO_MOUNTS,
	OBSTACLES
};

struct fallback {
	enum fallback_kind kind;
	int code;   /* an errno value */
	char *path; /* or NULL */
	enum obstacle obstacle;
};

struct fallbacks {
	struct fallback *items;
	size_t len;
};

/* Appends a copy. */
void fallbacks_add(struct fallbacks *fallbacks, struct fallback fallback);
void fallbacks_clear(struct fallbacks *fallbacks);

const char *obstacle_describe(enum obstacle obstacle);
/* The sentence of the record. The caller frees it. */
char *fallback_describe(const struct fallback *fallback);
