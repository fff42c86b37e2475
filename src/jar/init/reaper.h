/* init's duties while the command runs: signals, orphans, and the end of whatever is left. */
#pragma once

#include <signal.h>

#include "base/loop.h"
#include "jar/init/command.h"
#include "jar/init/helpers.h"

struct reaper {
	const struct jar *jar;
	struct loop *loop;
	struct command *command;
	struct loop_watch signals, orders;
	struct loop_timer patience, next_look;
	struct helpers helpers;
	int mounts;	      /* the namespace, until it goes out with JAR_STARTING */
	uint64_t heard[NSIG]; /* when init itself last got each signal */
	uint64_t exited;      /* when the command did, or 0 */
	uint64_t linger;      /* how long after that even the idle are spared */
	bool nohup;	      /* the caller ignores SIGHUP */
	bool childless;
	bool idle;   /* the wait ended since no work of weight was left */
	bool over;   /* there is nothing more to wait for */
	bool ending; /* the others were told to end, so they are no leaks */
};

/* Every signal must be blocked. The struct must stay in place. */
int reaper_open(struct reaper *reaper, const struct jar *jar, struct loop *loop,
		struct error *error);

/* Starts the command, which must stay in place until reaper_sweep(). */
int reaper_start(struct reaper *reaper, struct command *command, struct error *error);

/* Runs the loop until the command has exited and no helper is working, or their time is up. */
int reaper_wait(struct reaper *reaper, struct error *error);

/* Makes reaper_wait() return at once. */
void reaper_stop(struct reaper *reaper);

/* Whether processes have outlived a command that ended by itself. */
bool reaper_has_leaks(const struct reaper *reaper);

/* Those leaks that may keep a helper from the end of its input. The caller frees `items`. */
struct processes reaper_find_holders(const struct reaper *reaper);

/* Kills @holders, and waits like reaper_wait() for the work that this sets going. */
int reaper_release(struct reaper *reaper, const struct processes *holders, struct error *error);

/* Kills the processes that are left, and waits until they are gone. */
void reaper_sweep(struct reaper *reaper);
