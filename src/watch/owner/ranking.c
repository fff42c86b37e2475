#include "watch/owner/ranking.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/text.h"

/* Of a parent and a new child that share a socket, the child is at work. */
#define NEWEST 8

/* The most pids to try for whether they are new processes. */
#define GUESSES_MAX 8192

/* The kernel's ABI. clock_getcpuclockid(3) gives the same, after a system call to check it. */
#define CPU_CLOCK_OF(pid) ((clockid_t)(~(unsigned int)(pid) << 3 | 2))

void numbers_clear(struct numbers *numbers)
{
	free(numbers->items);
}

int numbers_list(int dir, const char *path, struct numbers *numbers)
{
	AUTO_CLOSEDIR DIR *listing = fd_opendir(dir, path);
	struct dirent *entry;
	uint64_t number;

	if (!listing)
		return -1;
	while ((entry = fd_readdir(listing)))
		if (text_to_number(entry->d_name, INT_MAX, &number))
			*LIST_ADD(numbers) = (int)number;
	return 0;
}

pid_t ranking_newest_pid(int loadavg)
{
	char line[128];
	ssize_t len = loadavg < 0 ? -1 : pread(loadavg, line, sizeof(line) - 1, 0);

	if (len < 0)
		return 0;
	line[len] = '\0';
	return (pid_t)strtol(strrchr(line, ' ') ?: "0", NULL, 10);
}

/* The processes of the last round, and the pids given out since; in rising order. */
static void guess_pids(const struct ranking *ranking, pid_t newest, struct numbers *pids)
{
	pid_t after = MAX(ranking->newest, newest - GUESSES_MAX);

	FOR_EACH(process, ranking)
		if (process->pid <= after)
			*LIST_ADD(pids) = process->pid;
	for (pid_t pid = after + 1; pid <= newest; pid++)
		*LIST_ADD(pids) = pid;
	/* These are from before the pids wrapped around. */
	FOR_EACH(process, ranking)
		if (process->pid > MAX(after, newest))
			*LIST_ADD(pids) = process->pid;
}

/* Returns whether there is such a process. */
static bool read_clock(struct ranked_process *process, uint64_t round)
{
	struct timespec time;

	if (clock_gettime(CPU_CLOCK_OF(process->pid), &time) < 0)
		return false;

	uint64_t cpu = clock_count(&time);

	if (cpu != process->cpu) {
		process->gain = cpu - process->cpu;
		process->cpu = cpu;
		process->round = round;
	}
	return true;
}

static int compare_activity(const void *left, const void *right)
{
	const struct ranked_process *a = left, *b = right;

	if (a->round != b->round)
		return a->round < b->round ? 1 : -1;
	return (a->gain < b->gain) - (a->gain > b->gain);
}

static void rank(const struct ranking *ranking, struct numbers *pids)
{
	size_t older = ranking->len - MIN(ranking->len, NEWEST);
	AUTO_FREE struct ranked_process *sorted = xcalloc(older, sizeof(*sorted));

	for (size_t i = ranking->len; i-- > older;)
		*LIST_ADD(pids) = ranking->items[i].pid;
	for (size_t i = 0; i < older; i++)
		sorted[i] = ranking->items[i];
	qsort(sorted, older, sizeof(*sorted), compare_activity);
	for (size_t i = 0; i < older; i++)
		*LIST_ADD(pids) = sorted[i].pid;
}

void ranking_update(struct ranking *ranking, int proc, bool thorough, struct numbers *pids)
{
	AUTO_CLOSE int loadavg = openat(proc, "loadavg", O_RDONLY | O_CLOEXEC);
	/* A thorough one completes the quick one before it, and so belongs to the same round. */
	struct ranking now = { .round = ranking->round + !thorough,
			       .newest = ranking_newest_pid(loadavg) };
	AUTO(numbers_clear) struct numbers candidates = { 0 };
	size_t old = 0;

	if (thorough)
		numbers_list(proc, ".", &candidates);
	else
		guess_pids(ranking, now.newest, &candidates);
	FOR_EACH(pid, &candidates) {
		struct ranked_process process = { .pid = *pid };

		while (old < ranking->len && ranking->items[old].pid < *pid)
			old++;
		if (old < ranking->len && ranking->items[old].pid == *pid)
			process = ranking->items[old];
		if (read_clock(&process, now.round) || thorough)
			*LIST_ADD(&now) = process;
	}
	free(ranking->items);
	*ranking = now;
	rank(ranking, pids);
}
