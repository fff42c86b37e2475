#include "jar/init/descendants.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/program.h"

/* With hidepid, /proc leaves out a process that cannot be dumped. Its parent still lists it. */
static void kill_children(void)
{
	AUTO_FREE char *list = file_read(AT_FDCWD, "/proc/thread-self/children", 1 << 26);
	char *rest = list;

	for (long pid; list && (pid = strtol(rest, &rest, 10)) > 0;)
		kill((pid_t)pid, SIGKILL);
}

void descendants_signal(const struct jar *jar, int signal)
{
	/* Outside a pid namespace of our own, this would hit all of the user's processes. */
	if (!jar->plan->shares_pids && getpid() == 1) {
		kill(-1, signal);
		return;
	}

	struct processes processes = process_list_descendants();

	FOR_EACH(process, &processes)
		kill(process->pid, signal);
	free(processes.items);
	if (signal == SIGKILL)
		kill_children();
}

void descendants_report(const struct jar *jar, enum jar_message type,
			const struct processes *processes)
{
	AUTO_CLOSE int proc = open("/proc", O_PATH | O_CLOEXEC);

	FOR_EACH(process, processes) {
		AUTO_FREE char *name =
			process->info.state == 'Z' ? NULL : program_name(proc, process->pid);

		if (name)
			channel_send_data(jar->channel, type, process->pid, name, strlen(name));
	}
}
