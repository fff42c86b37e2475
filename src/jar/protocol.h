/* All that the supervisor shares with init and the builder: their start, and their messages. */
#pragma once

#include "base/channel.h"
#include "jar/seal.h"
#include "outcome/outcome.h"
#include "plan/plan.h"

/* init inherits a copy of this, and the builder a copy of init's. */
struct jar {
	const struct plan *plan;
	const struct seal *seal;
	int channel;	    /* this process's end */
	int proxy;	    /* init's channel to the proxy, or -1 */
	int streams[3];	    /* what replaces each standard stream, or -1 */
	bool on_terminal;   /* the command shares the caller's process group */
	char *disk;	    /* where the supervisor may make a folder for copies, or NULL */
	int folder;	    /* under the filter seal the run's, which this keeps locked; or -1 */
	enum jar_step step; /* what a failure now would be about */
};

/* The entry function of pid 1. */
_Noreturn void init_main(struct jar *jar);

/* While the builder lives, it alone uses init's end of the channel. */
enum jar_message {
	/* To the supervisor, during the set-up. */
	JAR_MAP_IDS,   /* fd: init's folder in /proc. Answered with JAR_SERVED */
	JAR_TREE_MADE, /* value: a mount's number; data: an enum tree_kind; fd: its slot */
	JAR_BUILT,     /* fd: the root. Answered with JAR_GO */
	JAR_FALLBACK, /* value: a mount's number, or -1; data: a struct fallback without its path */
	JAR_STEP,     /* value: the enum jar_step that the next JAR_ERROR is about */
	JAR_ERROR,
	/* And then. */
	JAR_STARTING,	/* fd: the mount namespace */
	JAR_EXEC_ERROR, /* value: errno */
	JAR_STOPPED,	/* value: the signal that stopped the command */
	JAR_EXITED,	/* value: the command's wait status */
	JAR_UNFINISHED, /* helpers that still work are to be killed; value: their enum work */
	JAR_TERMINAL,	/* a shell hands the terminal back; fd: the listener; data: the call's id */
	JAR_LEAKED,	/* value: a pid; data: its program */
	JAR_RUNNING,	/* the same, for a process that JAR_TERMINATE has met at work */
	JAR_FORWARDED,	/* data: a struct door_use that no proxy serves, to add to the others */
	JAR_SKIPPED,	/* value: how many tests were; data: a variable that the suite has missed */
	JAR_DONE,	/* every process is dead; data: the packed attempts */
	/* From the supervisor. */
	JAR_SERVED,
	/* These follow that answer to JAR_MAP_IDS, and end with another. */
	JAR_SOURCE, /* value: a mount's number; fd: its tree; data: a bool, whether id-mapped */
	JAR_GO,
	JAR_SIGNAL,    /* value: a signal for the command */
	JAR_TERMINATE, /* value: the seconds between SIGTERM and SIGKILL */
	JAR_DOORS,     /* fd: the channel to a new proxy, for the shell */
	JAR_SHELL,     /* data: the shell to try */
};

/* A tree of the jar's own that the supervisor looks at after the run. */
enum tree_kind {
	TREE_OVERLAY,
	TREE_COPY, /* the supervisor fills it, and answers with JAR_SERVED */
	TREE_EMPTY
};

/* A tree's slot is the folder that holds it under this name, or under its own if it has moved. */
#define JAR_TREE "tree"
/* In the folder on a disk, the one that holds slots. See jar/host/disk.h. */
#define JAR_DISK_SLOTS "open/0"

/* Waits for the supervisor's message of @type. The end of the channel is no permission to go on. */
int jar_await(const struct jar *jar, enum jar_message type, struct error *error);
/* Each tells the supervisor. @mount may be NULL. */
void jar_send_fallback(const struct jar *jar, const struct mount *mount, struct fallback fallback);
void jar_send_error(const struct jar *jar, const struct error *error);

/* Once the jar's user namespace is mapped: becomes its user, and keeps the capabilities. */
int jar_become_user(const struct jar *jar, struct error *error);

/* A detached copy of the host's mounts for @mount, as restricted as that is. Else -1 and errno. */
int jar_take_source(const struct jar *jar, const struct mount *mount);
/* Whether the user has asked for @mount as a copy. */
bool jar_must_copy(const struct jar *jar, const struct mount *mount);

/*
 * Once the command is sure to get them: replaces this process's copies of its pipes, but for
 * standard error, with /dev/null. The other end then sees it at once when the command closes one.
 */
void jar_let_streams_go(const struct jar *jar);
