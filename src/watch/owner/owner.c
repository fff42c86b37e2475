#include "watch/owner/owner.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/process.h"
#include "base/program.h"
#include "base/text.h"

#define DEPTH_MAX 1024

/* A new socket gets the lowest free descriptor, which is seldom further than this from the last. */
#define NEARBY 12

/* How many processes get a quick look, before any has all its descriptors read. */
#define QUICK_LOOKS_MAX 128
#define FEW_DESCRIPTORS 32

struct ancestor {
	pid_t pid;
	struct process_info info;
};

struct ancestors {
	struct ancestor *items; /* youngest first */
	size_t len;
};

static void ancestors_clear(struct ancestors *ancestors)
{
	free(ancestors->items);
}

void owner_clear(struct owner *owner)
{
	free(owner->pids.items);
	strv_clear(&owner->programs);
	*owner = (struct owner){ 0 };
}

void owner_copy(struct owner *to, const struct owner *from)
{
	FOR_EACH(pid, &from->pids)
		*LIST_ADD(&to->pids) = *pid;
	FOR_EACH(program, &from->programs)
		strv_add(&to->programs, *program);
}

pid_t owner_pid(const struct owner *owner)
{
	return owner->pids.len ? owner->pids.items[owner->pids.len - 1] : 0;
}

static bool is_link_to(int fds, int fd, const char *wanted)
{
	char name[16], target[48];

	snprintf(name, sizeof(name), "%d", fd);

	ssize_t len = readlinkat(fds, name, target, sizeof(target) - 1);

	if (len < 0)
		return false;
	target[len] = '\0';
	return streq(target, wanted);
}

static int open_descriptors(int proc, pid_t pid, pid_t thread)
{
	char path[48];

	if (thread == pid)
		snprintf(path, sizeof(path), "%d/fd", pid);
	else
		snprintf(path, sizeof(path), "%d/task/%d/fd", pid, thread);
	return openat(proc, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static void remember(struct owner_search *search, pid_t pid, int fd)
{
	size_t at = 0;

	while (at < search->recent_len && at < RECENT_FDS_MAX - 1 && search->recent[at].pid != pid)
		at++;
	search->recent_len = MAX(search->recent_len, at + 1);
	memmove(search->recent + 1, search->recent, at * sizeof(*search->recent));
	search->recent[0] = (struct held_fd){ pid, fd };
}

/* Looks at the descriptors up to @reach away from @around, the nearest first. */
static bool holds_near(struct owner_search *search, int fds, struct held_fd around, int reach,
		       const char *link)
{
	for (int step = 0; step <= 2 * reach; step++) {
		int fd = around.fd + (step % 2 ? (step + 1) / 2 : -step / 2);

		if (fd >= 0 && is_link_to(fds, fd, link)) {
			remember(search, around.pid, fd);
			return true;
		}
	}
	return false;
}

/* Spares workers that open thousands of sockets a walk through all of them for each. */
static pid_t find_near_recent(struct owner_search *search, const char *link)
{
	for (size_t i = 0; i < search->recent_len;) {
		struct held_fd last = search->recent[i];
		AUTO_CLOSE int fds = open_descriptors(search->proc, last.pid, last.pid);

		if (fds < 0)
			memmove(search->recent + i, search->recent + i + 1,
				(--search->recent_len - i) * sizeof(last));
		else if (holds_near(search, fds, last, i++ ? 1 : NEARBY, link))
			return last.pid;
	}
	return 0;
}

enum holding {
	HOLDS_IT,
	HOLDS_OTHERS,
	HOLDS_NOTHING,
	HOLDS_UNKNOWN, /* it is not dumpable, or has ended */
};

static enum holding look_at_thread(struct owner_search *search, pid_t pid, pid_t thread,
				   const char *link)
{
	AUTO_CLOSE int fds = open_descriptors(search->proc, pid, thread);
	AUTO(numbers_clear) struct numbers open = { 0 };

	if (fds < 0 || numbers_list(fds, ".", &open) < 0)
		return errno == EACCES ? HOLDS_UNKNOWN : HOLDS_NOTHING;
	for (size_t i = open.len; i-- > 0;) {
		if (is_link_to(fds, open.items[i], link)) {
			remember(search, pid, open.items[i]);
			return HOLDS_IT;
		}
	}
	return open.len ? HOLDS_OTHERS : HOLDS_NOTHING;
}

/* The lowest free descriptor is mostly one of the last, or else one of the first. */
static bool holds_in_likely_place(struct owner_search *search, pid_t pid, const char *link)
{
	AUTO_CLOSE int fds = open_descriptors(search->proc, pid, pid);
	struct stat st;

	if (fds < 0 || fstat(fds, &st) < 0)
		return false;
	/* Since Linux 6.2, the folder's size is the number of open descriptors. */
	if (st.st_size > FEW_DESCRIPTORS)
		return holds_near(search, fds, (struct held_fd){ pid, (int)st.st_size - 2 }, 3,
				  link) ||
		       holds_near(search, fds, (struct held_fd){ pid, 4 }, 1, link);
	return look_at_thread(search, pid, pid, link) == HOLDS_IT;
}

static enum holding look_at_process(struct owner_search *search, pid_t pid, const char *link)
{
	enum holding holding = look_at_thread(search, pid, pid, link);
	struct process_info info;

	if (holding == HOLDS_IT || holding == HOLDS_OTHERS)
		return holding;
	if (process_read(search->proc, pid, &info) < 0)
		return HOLDS_NOTHING;
	if (info.state != 'Z')
		return holding;

	/* It looks like a zombie once its first thread has ended, but the others may live on. */
	AUTO_FREE char *path = xasprintf("%d/task", pid);
	AUTO(numbers_clear) struct numbers threads = { 0 };

	numbers_list(search->proc, path, &threads);
	FOR_EACH(thread, &threads)
		if (*thread != pid)
			return look_at_thread(search, pid, *thread, link);
	return HOLDS_NOTHING;
}

/* Fills @line from @pid upwards. Returns whether it ends at a child of ours. */
static bool list_ancestors(int proc, pid_t pid, struct ancestors *line)
{
	line->len = 0;
	for (pid_t self = getpid(); pid != self;) {
		struct ancestor ancestor = { .pid = pid };

		if (line->len == DEPTH_MAX || process_read(proc, pid, &ancestor.info) < 0)
			return false;
		*LIST_ADD(line) = ancestor;
		pid = ancestor.info.parent;
	}
	return line->len > 0;
}

static bool is_ours(int proc, pid_t self, pid_t pid)
{
	AUTO(ancestors_clear) struct ancestors line = { 0 };

	return self == 1 ? pid != 1 : list_ancestors(proc, pid, &line);
}

static bool is_open(struct owner_search *search, const struct flow *flow, ino_t socket)
{
	struct socket_info info;

	return !flow || (socket_table_find(search->sockets, flow, &info) && info.inode == socket);
}

static pid_t find_quickly(struct owner_search *search, const char *link)
{
	AUTO(numbers_clear) struct numbers pids = { 0 };
	pid_t self = getpid();

	ranking_update(&search->ranking, search->proc, false, &pids);
	for (size_t i = 0; i < MIN(pids.len, QUICK_LOOKS_MAX); i++)
		if (is_ours(search->proc, self, pids.items[i]) &&
		    holds_in_likely_place(search, pids.items[i], link))
			return pids.items[i];
	return 0;
}

/* A process that hides its descriptors is the holder if no other holds the socket or hides them. */
static pid_t find_thoroughly(struct owner_search *search, const struct flow *flow, ino_t socket,
			     const char *link)
{
	AUTO(numbers_clear) struct numbers pids = { 0 };
	pid_t self = getpid(), hider = 0;
	unsigned int hiding = 0;

	if (is_open(search, flow, socket))
		ranking_update(&search->ranking, search->proc, true, &pids);
	for (size_t i = 0; i < pids.len; i++) {
		pid_t pid = pids.items[i];

		/* Nobody holds a socket that was closed meanwhile, which takes long to see. */
		if (i && (i & (i - 1)) == 0 && !is_open(search, flow, socket))
			return 0;
		if (!is_ours(search->proc, self, pid))
			continue;

		enum holding holding = look_at_process(search, pid, link);

		if (holding == HOLDS_IT)
			return pid;
		if (holding == HOLDS_UNKNOWN) {
			hider = pid;
			hiding++;
		}
	}
	return hiding == 1 && flow && is_open(search, flow, socket) ? hider : 0;
}

void owner_describe(int proc, pid_t pid, struct owner *owner)
{
	AUTO(ancestors_clear) struct ancestors line = { 0 };

	/* An ancestor that ends meanwhile breaks the walk, and leaves a shorter line to walk. */
	for (int tries = 3; !list_ancestors(proc, pid, &line);)
		if (!line.len || !--tries)
			return;
	for (size_t i = line.len; i-- > 0;) {
		const struct ancestor *ancestor = &line.items[i];

		*LIST_ADD(&owner->pids) = ancestor->pid;
		strv_take(&owner->programs,
			  program_complete(proc, ancestor->pid, ancestor->info.name));
	}
}

void owner_find(struct owner_search *search, const struct flow *flow, ino_t socket,
		struct owner *owner)
{
	char link[48];

	if (search->proc < 0)
		search->proc = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
	snprintf(link, sizeof(link), "socket:[%ju]", (uintmax_t)socket);

	pid_t pid = find_near_recent(search, link);

	pid = pid ?: find_quickly(search, link);
	pid = pid ?: find_thoroughly(search, flow, socket, link);
	if (pid)
		owner_describe(search->proc, pid, owner);
}
