#include "jar/init/descendants.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"

static int compare_pids(const void *a, const void *b)
{
	return ((const struct descendant *)a)->pid - ((const struct descendant *)b)->pid;
}

/* /proc lists processes by pid. */
static struct processes list_all(void)
{
	AUTO_CLOSEDIR DIR *proc = fd_opendir(AT_FDCWD, "/proc");
	struct processes all = { 0 };

	for (const struct dirent *entry; proc && (entry = fd_readdir(proc));) {
		struct process_info info;
		uint64_t pid;

		if (text_to_number(entry->d_name, INT_MAX, &pid) &&
		    process_read(dirfd(proc), (pid_t)pid, &info) == 0)
			*LIST_ADD(&all) = (struct descendant){ (pid_t)pid, info };
	}
	return all;
}

static bool descends(const struct processes *all, const struct descendant *process, pid_t ancestor)
{
	/* The list is no snapshot, so a reused pid could make a circle. */
	for (size_t steps = 0; process && steps < all->len; steps++) {
		const struct descendant parent = { .pid = process->info.parent };

		if (parent.pid == ancestor)
			return true;
		process = bsearch(&parent, all->items, all->len, sizeof(parent), compare_pids);
	}
	return false;
}

struct processes descendants_list(void)
{
	struct processes all = list_all(), processes = { 0 };
	pid_t self = getpid();

	FOR_EACH(process, &all)
		if (descends(&all, process, self))
			*LIST_ADD(&processes) = *process;
	free(all.items);
	return processes;
}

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

	struct processes processes = descendants_list();

	FOR_EACH(process, &processes)
		kill(process->pid, signal);
	free(processes.items);
	if (signal == SIGKILL)
		kill_children();
}
