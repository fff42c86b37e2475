/* Who runs belljar, and whom the jar's user stands for on the host. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

#define JAR_ID 1000
#define JAR_USER "belljar"
#define JAR_RUNTIME_DIR "/run/user/1000"

struct caller {
	uid_t uid;
	gid_t gid;
	/* The caller is root, so the jar's user is somebody else, who owns nothing. */
	bool shifted;
	/* The ids of the jar's user, as the caller sees them. */
	uid_t jar_uid;
	gid_t jar_gid;
	/* How many jars are around belljar already. */
	unsigned int depth;
};

/* Fails for host root in a user namespace that has no other id to give the jar. */
int caller_identify(struct caller *caller, struct error *error);

/* How many jars deep this process is. */
unsigned int caller_depth(void);

/* Flags of renameat2() that the kernel refuses, and that a jar's init answers with 0. */
#define ASK_FOR_JAR 0x6a617200U

/* Whether the init of an outer jar answers this process's system calls. */
bool caller_has_jar_listener(void);
