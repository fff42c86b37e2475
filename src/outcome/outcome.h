/* What came of one run. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include <sys/types.h>

#include "base/error.h"
#include "base/strv.h"
#include "config/settings.h"

#include "outcome/attempt.h"
#include "outcome/fallback.h"
#include "outcome/notice.h"
#include "outcome/traffic.h"

#define EXIT_ATTEMPT 86
#define EXIT_FINDING 87
#define EXIT_TIMEOUT 124
#define EXIT_CANNOT_EXECUTE 126
#define EXIT_NOT_FOUND 127

enum verdict {
	VERDICT_PASSED,
	VERDICT_FAILED,
	VERDICT_ATTEMPT,
	VERDICT_DIRTY,
	VERDICT_LEAK,
	VERDICT_TIMEOUT,
	VERDICT_INTERRUPTED,
	VERDICT_ERROR,
};

/* The part of the set-up that a failure came from. */
enum jar_step {
	STEP_PREPARATION, /* on the host, before the jar is touched */
	STEP_NAMESPACES,
	STEP_UNSHARE, /* more of them, from inside the user namespace */
	STEP_IDS,
	STEP_MOUNTS,
	STEP_PROC,
	STEP_PIVOT,
	STEP_NETWORK,
	STEP_WATCHER,
	STEP_PRIVILEGES,
	STEP_COMMAND,
};

/* How long processes get between SIGTERM and SIGKILL. */
#define REAPER_GRACE_SECONDS 5
/* Work that outlives the command may never end. It has this long unless there is a timeout. */
#define REAPER_WORK_SECONDS 10
#define REAPER_PIPED_SECONDS 30

/* What processes do that have outlived the command. */
/* From the least likely to the most likely to hold something that the user waits for. */
enum work {
	WORK_NONE,
	WORK_ASIDE,  /* a process writes now and then, or computes with its output elsewhere */
	WORK_OUTPUT, /* it computes with the run's output open, or waits for a reader outside */
	WORK_PIPED,  /* it works off what was piped to it, as in `exec > >(tee log)` */
};

enum change_kind {
	CHANGE_CREATED,
	CHANGE_MODIFIED,
	CHANGE_DELETED
};

struct change {
	char *path; /* relative to the workspace */
	enum change_kind kind;
	bool kept; /* a `keep` glob names it; unless deleted, it was copied out */
};

struct changes {
	struct change *items;
	size_t len;
	uint64_t unlisted;
	uint64_t not_kept; /* how many, listed or not, are not kept */
};

struct leak {
	pid_t pid;
	char *program;
};

struct leaks {
	struct leak *items;
	size_t len;
};

/* The globs of `keep`, of one run or of many, and whether each has matched anything. */
struct keep {
	char *glob;
	bool matched;
};

struct keeps {
	struct keep *items;
	size_t len;
};

void keeps_note(struct keeps *keeps, const char *glob, bool matched);
void keeps_clear(struct keeps *keeps);

/* What a test framework has told belljar-control(7). */
struct skips {
	int count; /* of tests */
	struct strv
		variables; /* that the suite has missed; in an outcome, only the withheld ones */
};

/* All zeroes is a run that has not begun. */
struct outcome {
	enum verdict verdict; /* these two are set by outcome_judge() */
	int exit_code;

	struct error error;	 /* belljar's own failure */
	enum jar_step step;	 /* of the set-up, where that failure came from */
	bool needs_remedy;	 /* it came from the set-up or from init, and named none */
	struct error exec_error; /* why the command could not be executed */
	bool ended;		 /* the command ran, and `status` is its wait status */
	int status;
	bool timed_out;
	bool has_stranded_files; /* their only version lies in the copy on a disk */
	int interrupted;	 /* the signal that asked belljar to end, or 0 */
	bool from_keyboard;	 /* that signal came from the terminal */

	uint64_t wall_time, user_time, system_time; /* nanoseconds */
	uint64_t peak_memory;			    /* bytes, of the largest process */

	const char *workspace_mode; /* the one that was used, or NULL */
	struct fallbacks fallbacks;
	struct attempts attempts;
	struct skips skips;
	struct traffic traffic;
	struct changes changes;
	struct keeps keeps;
	struct leaks leaks;
	struct leaks running; /* what was at work when belljar ended the command */

	bool offers_blame;  /* that could name the tests behind the attempts */
	char *repeat_start; /* after --blame: the words that a command to repeat one starts with */

	struct notices notices; /* advice_add() uses up these two */
	struct notices discards;
	bool git_tried_config, git_tried_head; /* to replace them, in vain */
	bool advised;			       /* advice_add() has filled `hints` */
	struct strv hints;		       /* lines for the user that change no verdict */
};

#define AUTO_OUTCOME AUTO(outcome_clear)

void leaks_clear(struct leaks *leaks);
void outcome_clear(struct outcome *outcome);

/* Takes over @error as belljar's own failure, unless an earlier one is there. */
void outcome_fail(struct outcome *outcome, struct error *error);

/* Works out the verdict and the exit status from the rest. */
void outcome_judge(struct outcome *outcome, const struct settings *settings);

/* The words of the record. */
const char *verdict_name(enum verdict verdict);
const char *change_kind_name(enum change_kind kind);
