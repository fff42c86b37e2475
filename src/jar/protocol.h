/* What the supervisor and init share: the state of a jar, and the messages between them. */
#pragma once

#include "base/channel.h"
#include "jar/host/affinity.h"
#include "outcome/outcome.h"
#include "plan/plan.h"

enum jar_message {
	/* From init. */
	JAR_MAP_IDS,  /* fd: its folder in /proc. Answered with JAR_MAPPED */
	JAR_PROC,     /* the jar may be visited; fd: a fresh /proc, or value: why there is none */
	JAR_SYS,      /* the same, for /sys */
	JAR_FALLBACK, /* data: a struct fallback without a path */
	JAR_STEP,     /* value: the enum jar_step that the next JAR_ERROR is about */
	JAR_ERROR,
	JAR_STARTING,	/* fd: the mount namespace */
	JAR_EXEC_ERROR, /* value: errno */
	JAR_STOPPED,	/* value: the signal that stopped the command */
	JAR_EXITED,	/* value: the command's wait status */
	JAR_UNFINISHED, /* helpers that still work are to be killed; value: their enum work */
	JAR_TERMINAL,	/* a shell hands the terminal back; for listener_finish() */
	JAR_LEAKED,	/* value: a pid; data: its program */
	JAR_DONE,	/* every process is dead; data: the packed attempts */
	/* From the supervisor. */
	JAR_MAPPED,
	JAR_GO,	    /* fd: the root; data: the packed briefing */
	JAR_SIGNAL, /* value: a signal for the command */
	JAR_TERMINATE,
	JAR_DOORS, /* fd: the channel to a new doorman, for the shell */
	JAR_SHELL, /* data: the shell to try */
};

/* Who answers the calls of jar/init/calls/listener.h. */
enum listening {
	LISTENING_NONE,
	LISTENING_OWN,
	LISTENING_OUTER, /* the init of the outermost jar */
};

struct devices {
	dev_t *items;
	size_t len;
};

struct jar {
	const struct plan *plan; /* init may rely only on its outline */
	int channel;
	int proc; /* in init, from root_offer_proc() to network_tune(): the fresh /proc, or -1 */
	struct spread spread;
	enum jar_step step;
	enum listening listening;
};

/* In init: tells the supervisor of a second choice that was taken. */
void jar_note_fallback(const struct jar *jar, enum fallback_kind kind, int code);

/* In init: waits for a message of @type. The end of the channel is no permission to go on. */
int jar_await(const struct jar *jar, enum jar_message type, struct message *message,
	      struct error *error);

/* In the supervisor, when it cannot read the channel: fills @error from errno, and returns -1. */
int jar_lose_init(struct error *error);
