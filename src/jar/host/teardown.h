/*
 * Taking the jar's mounts apart waits for RCU twice and frees every file on the tmpfs. Whoever
 * drops the last hold on the mount namespace does that work, and nobody needs to wait for it.
 * init must be reaped, though, or the command's CPU time would be lost; so it must not be init.
 */
#pragma once

struct teardown {
	int ends[2];
};

/* Takes *@namespace. init may still be on its way out. */
void teardown_prepare(struct teardown *teardown, int *namespace);

/* Once init is reaped. It leaves the work to a kernel worker, if the kernel has one for that. */
void teardown_begin(struct teardown *teardown);
