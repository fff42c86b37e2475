/* Landlock keeps signals in the jar. But a limit on its CPU time kills a process just as well. */
#include <errno.h>

#include "base/process.h"
#include "jar/filter/calls/traps.h"

int64_t limits_handle(const struct traps *traps, const struct trap *trap)
{
	AUTO(owner_clear) struct owner owner = { 0 };
	struct process_info info;
	pid_t pid = (pid_t)trap->arguments[0];

	if (process_read(traps->search.proc, pid, &info) < 0)
		return -ESRCH;
	owner_describe(traps->search.proc, pid, &owner);
	return owner_pid(&owner) ? CALL_GOES_ON : -EPERM;
}
