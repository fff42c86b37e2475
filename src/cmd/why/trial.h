/* One run of the command with some suspects, in a process of its own. It leaves no trace. */
#pragma once

#include "cmd/why/suspects.h"
#include "outcome/outcome.h"

/* What all trials share. Everything is borrowed. */
struct experiment {
	const struct settings *settings; /* with the doors shut */
	char *const *argv;
	const char *project; /* the folder of belljar.ini, or NULL */
	const struct suspects *suspects;
};

/* Takes `allow`, `forward` and `publish` out. Returns whether one of them led outside. */
bool trial_shut_doors(struct settings *settings);

/* Whether a trial can stand in for this mount of `write`. A socket or a device is covered. */
bool trial_can_discard(const struct mount *mount);

/* The entry of a trial's process, which has no terminal. The outcome goes to @channel. */
_Noreturn void trial_main(const struct experiment *experiment, const struct ids *set, int channel);

/* Reads the verdict, the status, the attempts and the errors. Returns -1 if they never came. */
int trial_receive(int channel, struct outcome *outcome);
