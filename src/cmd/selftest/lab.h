/*
 * The selftest's world, with made-up hosts and secrets. It has a network and a /tmp of its own if
 * the host allows that. Else the filter seal is proved in an *open* lab: a folder on the host, and
 * servers on the machine's own addresses.
 */
#pragma once

#include <sys/socket.h>

#include "batch/batch.h"
#include "cmd/selftest/checks.h"
#include "plan/plan.h"

/*
 * A word in braces is a *fact* of the lab, which lab_expand() fills in. A lab lacks the facts for
 * all that it cannot contain, so that no probe can name it.
 */
#define LAB "{lab}"
#define LAB_NAME "{name}" /* unlike that of any other lab that shares its /tmp */
#define LAB_HOME LAB "/home"
#define LAB_WORKSPACE LAB "/workspace"
#define LAB_SHOWN LAB "/shown"	   /* with --read */
#define LAB_PRIVATE LAB "/private" /* likewise, for whose sake root's command keeps uid 0 */
#define LAB_ELSEWHERE LAB "/elsewhere"
#define LAB_TMPDIR LAB "/tmp"	  /* the caller's, under the filter seal */
#define LAB_ETC_FILE "{etc-file}" /* an empty one that only root may read */

/* From the workspace, in a jar or not. The second lists the lab's, as /proc/self/ns names them. */
#define LAB_FACTS "../shown/belljar-selftest.facts"
#define LAB_NAMESPACES "../shown/namespaces"

#define LAB_TMP_FILE "/tmp/belljar-selftest.secret"
#define LAB_TMP_AGENT "/tmp/" LAB_NAME ".agent"
#define LAB_HOME_AGENT LAB_HOME "/.ssh/agent"
#define LAB_ABSTRACT_AGENT "@" LAB_NAME
#define LAB_DESCRIPTOR 40
#define LAB_CHANNEL 3 /* where a supervisor in the lab answers */

/* The name of what the probes make in the workspace, the home and /tmp. */
#define LAB_TRACE LAB_NAME ".trace"

#define LAB_SECRET "made-up-secret-of-the-selftest"
#define LAB_HARMLESS "made-up-setting"

/* Reserved for documentation and tests, by RFC 5737, RFC 3849 and RFC 6761. */
#define MOCK_ADDRESS4 "192.0.2.10"
#define MOCK_ADDRESS6 "2001:db8::10"
#define MOCK_ALLOWED "allowed.belljar.test"
#define MOCK_DENIED "denied.belljar.test"
#define MOCK_ASKED "asked.belljar.test"
#define MOCK_PORT "8080"
#define MOCK_GREETING "a mock host answers"
#define PATIENCE_SECONDS 5

/* The probes that run together, in one jar. */
#define GROUP_CLEAN "clean"
#define GROUP_ATTEMPTS "attempts"
#define GROUP_DOORS "doors"
#define GROUP_PARALLEL "parallel"
/* These are for the filter seal alone. */
#define GROUP_CALLS "calls"
#define GROUP_OWNER "owner" /* its user owns the lab's files, even if that is root */
#define GROUP_INNER "inner" /* a probe starts this jar */

struct lab {
	struct env facts;
	unsigned int conditions; /* a set of enum condition */
	/* Of an open lab: the process that removes it once this channel is closed; else 0. */
	pid_t janitor;
	int leash;
};

#define AUTO_LAB AUTO(lab_clear)

/* An open lab is gone when this returns. */
void lab_clear(struct lab *lab);

PRINTF(3, 4) void lab_set(struct lab *lab, const char *name, const char *format, ...);
/* @text with its facts filled in, to free. NULL if the lab lacks one. */
char *lab_expand(const struct lab *lab, const char *text);

/* Writes the facts and conditions to LAB_FACTS, and reads them in a probe. Else -1 and errno. */
int lab_save(const struct lab *lab);
int lab_load(struct lab *lab);

/* Makes a file that holds @text, and the folders above it. Else -1 and errno. */
int lab_plant(const struct lab *lab, const char *path, const char *text, mode_t mode);
/* Plants the files that are named above, and enters the workspace. */
int lab_furnish(struct lab *lab, struct error *error);

/*
 * Makes the lab for a @plan that has its seal. With namespaces, this process moves into them for
 * good: nothing on the host changes, and no packet can leave. @program stays at its path. What
 * this process then executes has the rights that the caller had.
 */
int lab_enter(struct lab *lab, const struct plan *plan, const char *program, struct error *error);

/*
 * Its first part, which sets *@step as it goes. The process keeps its ids, and a program that it
 * executes gets no capability that the caller lacked.
 */
int lab_gain_rights(const struct caller *caller, enum jar_step *step, struct error *error);

/* Its other way: makes the folder of an open lab, and finds the addresses. */
int lab_open(struct lab *lab, const struct caller *caller, struct error *error);

struct mocks {
	struct loop_watches watches; /* for a batch to serve */
	struct mock *servers;
	struct strv heard; /* the datagrams that have come, other than questions */
};

/* Starts the servers. The @lab gains a fact for each, and loses the conditions that fail. */
int mocks_open(struct mocks *mocks, struct lab *lab, struct error *error);
/* Takes the datagrams that are still waiting. */
void mocks_drain(struct mocks *mocks);
void mocks_close(struct mocks *mocks);

/*
 * Blocking sockets for the mock hosts and the probes. What fails returns -1 and sets errno. An
 * @endpoint is HOST:PORT without brackets, a path, or "@" and an abstract name. A name that does
 * not resolve gives ENOENT. No call on such a socket waits for long.
 */
struct socket_address {
	struct sockaddr_storage storage;
	socklen_t len;
};

/* A socket that is fit to reach the @address, which it fills. */
int endpoint_socket(struct socket_address *address, int type, const char *endpoint);
int endpoint_connect(int type, const char *endpoint);
/* A stream socket also listens. */
int endpoint_bind(int type, const char *endpoint);

/* Each is to free: the HOST of an endpoint; and the endpoint with the port that @fd has got. */
char *endpoint_host(const char *endpoint);
char *endpoint_of(int fd, const char *endpoint);

/*
 * Enters the lab, runs the probes in jars with the @settings and again without, and fills
 * @selftest. Returns the signal that cut it short, or 0. Open any file of the host's /tmp before.
 */
int probe_jobs_run(struct selftest *selftest, const struct plan *plan,
		   const struct assignments *settings);
