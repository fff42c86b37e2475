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

/* How many processes get a glance, before any has all its descriptors read. */
#define GLANCES_MAX 128
#define FEW_DESCRIPTORS 32

/* The socket that is being looked for. */
struct quarry {
	struct sockets *sockets;
	const struct flow *flow;
	ino_t inode;
	char link[48];
};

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

void owner_search_close(struct owner_search *search)
{
	fd_close(&search->proc);
	census_clear(&search->census);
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

	while (at < search->places_len && at < PLACES_MAX - 1 && search->places[at].pid != pid)
		at++;
	search->places_len = MAX(search->places_len, at + 1);
	memmove(search->places + 1, search->places, at * sizeof(*search->places));
	search->places[0] = (struct place){ pid, fd };
}

/* Looks at the descriptors up to @reach away from @around, the nearest first. */
static bool holds_near(struct owner_search *search, int fds, struct place around, int reach,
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
static pid_t find_in_old_places(struct owner_search *search, const char *link)
{
	for (size_t i = 0; i < search->places_len;) {
		struct place place = search->places[i];
		AUTO_CLOSE int fds = open_descriptors(search->proc, place.pid, place.pid);

		if (fds < 0)
			memmove(search->places + i, search->places + i + 1,
				(--search->places_len - i) * sizeof(place));
		else if (holds_near(search, fds, place, i++ ? 1 : NEARBY, link))
			return place.pid;
	}
	return 0;
}

enum holding {
	HOLDS_IT,
	HOLDS_OTHERS,
	HOLDS_NOTHING,
	HOLDS_IN_SECRET, /* it is not dumpable, or has ended */
};

static enum holding look_at_thread(struct owner_search *search, pid_t pid, pid_t thread,
				   const char *link)
{
	AUTO_CLOSE int fds = open_descriptors(search->proc, pid, thread);
	AUTO(numbers_clear) struct numbers open = { 0 };

	if (fds < 0 || numbers_list(fds, ".", &open) < 0)
		return errno == EACCES ? HOLDS_IN_SECRET : HOLDS_NOTHING;
	for (size_t i = open.len; i-- > 0;) {
		if (is_link_to(fds, open.items[i], link)) {
			remember(search, pid, open.items[i]);
			return HOLDS_IT;
		}
	}
	return open.len ? HOLDS_OTHERS : HOLDS_NOTHING;
}

/* The lowest free descriptor is mostly one of the last, or else one of the first. */
static bool holds_at_a_glance(struct owner_search *search, pid_t pid, const char *link)
{
	AUTO_CLOSE int fds = open_descriptors(search->proc, pid, pid);
	struct stat st;

	if (fds < 0 || fstat(fds, &st) < 0)
		return false;
	/* Since Linux 6.2, the folder's size is the number of open descriptors. */
	if (st.st_size > FEW_DESCRIPTORS)
		return holds_near(search, fds, (struct place){ pid, (int)st.st_size - 2 }, 3,
				  link) ||
		       holds_near(search, fds, (struct place){ pid, 4 }, 1, link);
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

static bool is_open(const struct quarry *quarry)
{
	struct socket_info info;

	return sockets_find(quarry->sockets, quarry->flow, &info) && info.inode == quarry->inode;
}

static pid_t find_quickly(struct owner_search *search, const char *link)
{
	AUTO(numbers_clear) struct numbers pids = { 0 };
	pid_t self = getpid();

	census_take(&search->census, search->proc, false, &pids);
	for (size_t i = 0; i < MIN(pids.len, GLANCES_MAX); i++)
		if (is_ours(search->proc, self, pids.items[i]) &&
		    holds_at_a_glance(search, pids.items[i], link))
			return pids.items[i];
	return 0;
}

/* A process that hides its descriptors is the holder if no other holds the socket or hides them. */
static pid_t find_thoroughly(struct owner_search *search, const struct quarry *quarry)
{
	AUTO(numbers_clear) struct numbers pids = { 0 };
	pid_t self = getpid(), hider = 0;
	unsigned int hiding = 0;

	if (is_open(quarry))
		census_take(&search->census, search->proc, true, &pids);
	for (size_t i = 0; i < pids.len; i++) {
		pid_t pid = pids.items[i];

		/* Nobody holds a socket that was closed meanwhile, and it takes long to see that.
		 */
		if (i && (i & (i - 1)) == 0 && !is_open(quarry))
			return 0;
		if (!is_ours(search->proc, self, pid))
			continue;

		enum holding holding = look_at_process(search, pid, quarry->link);

		if (holding == HOLDS_IT)
			return pid;
		if (holding == HOLDS_IN_SECRET) {
			hider = pid;
			hiding++;
		}
	}
	return hiding == 1 && is_open(quarry) ? hider : 0;
}

static bool trace(int proc, pid_t pid, struct owner *owner)
{
	AUTO(ancestors_clear) struct ancestors line = { 0 };

	/* An ancestor that ends meanwhile breaks the walk, and leaves a shorter line to walk. */
	for (int tries = 3; !list_ancestors(proc, pid, &line);)
		if (!line.len || !--tries)
			return false;
	for (size_t i = line.len; i-- > 0;) {
		const struct ancestor *ancestor = &line.items[i];

		*LIST_ADD(&owner->pids) = ancestor->pid;
		strv_take(&owner->programs,
			  program_complete(proc, ancestor->pid, ancestor->info.name));
	}
	return true;
}

bool owner_find(struct owner_search *search, struct sockets *sockets, const struct flow *flow,
		ino_t socket, struct owner *owner)
{
	struct quarry quarry = { sockets, flow, socket };

	owner_clear(owner);
	if (search->proc < 0)
		search->proc = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
	snprintf(quarry.link, sizeof(quarry.link), "socket:[%ju]", (uintmax_t)socket);

	pid_t pid = find_in_old_places(search, quarry.link);

	pid = pid ?: find_quickly(search, quarry.link);
	pid = pid ?: find_thoroughly(search, &quarry);
	return pid && trace(search->proc, pid, owner);
}
