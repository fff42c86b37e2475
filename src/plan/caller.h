/* Who runs belljar, and whom the jar's user stands for on the host. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>
#include <sys/utsname.h>

#include "base/error.h"
#include "base/strv.h"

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
	/* The errno with which the host's policy refuses a jar a host name of its own, or 0. */
	int naming_error;
	/* What the jar then answers to besides JAR_HOSTNAME, in lower case. It may be empty. */
	char kept_name[sizeof(((struct utsname *)0)->nodename)];
};

/* Fails for host root in a user namespace that has no other id to give the jar. */
int caller_identify(struct caller *caller, struct error *error);

/* Fills `naming_error` and `kept_name`. Under a seccomp filter, that takes a child process. */
void caller_find_kept_name(struct caller *caller);
/* Fills `kept_name` alone, for a jar that has no host name of its own. */
void caller_keep_name(struct caller *caller);

/* Each changes whom a shifted caller's jar runs as: the caller after all, or uid 65534. */
void caller_keep_ids(struct caller *caller);
void caller_prefer_nobody(struct caller *caller);

/* Whether this process holds the capability of that @number. */
bool caller_can(int number);

/* Whether it can set up mounts and a network without a user namespace of its own. */
bool caller_administers(void);

/*
 * Of the capabilities that a shifted caller needs, lists those that this process lacks, without
 * their CAP_. Returns whether there are any.
 */
bool caller_lacks_capabilities(struct strv *names);

/* Whether this process has a jar's host and domain name already. */
bool caller_has_jar_names(void);

/* How many jars deep this process is. */
unsigned int caller_depth(void);

/* Flags of renameat2() that the kernel refuses, and that a jar's init answers with 0. */
#define ASK_FOR_JAR 0x6a617200U

/* Whether the init of an outer jar answers this process's system calls. */
bool caller_has_jar_listener(void);

/* Likewise an option of prctl() under the filter seal. The next argument says what is asked. */
#define ASK_FILTER_JAR 0x6a617201
enum {
	ASK_IF_THERE,
	ASK_FOR_CALLS, /* the result is a descriptor: see jar/filter/calls/nest.h */
};

bool caller_is_in_filter_jar(void);
