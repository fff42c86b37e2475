#include "jar/host/git-locks.h"

#include <sys/inotify.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"

void git_locks_watch(struct git_locks *locks, const char *config)
{
	if (!config)
		return;

	AUTO_FREE char *folder = path_parent(config);

	locks->config = config;
	locks->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	locks->watch = inotify_add_watch(locks->inotify, folder, IN_DELETE);
}

void git_locks_stop(const struct git_locks *locks)
{
	if (locks->config)
		inotify_rm_watch(locks->inotify, locks->watch);
}

void git_locks_clear(struct git_locks *locks)
{
	if (locks->config)
		fd_close(&locks->inotify);
}

static struct strv read_deleted(const struct git_locks *locks)
{
	char events[4096] __attribute__((aligned(__alignof__(struct inotify_event))));
	struct strv names = { 0 };

	for (ssize_t len; (len = read(locks->inotify, events, sizeof(events))) > 0;) {
		for (ssize_t at = 0; at < len;) {
			const struct inotify_event *event = (const void *)(events + at);

			if (event->len)
				strv_add(&names, event->name);
			at += sizeof(*event) + event->len;
		}
	}
	return names;
}

static void add_flag(struct buf *flags, const struct plan *plan, const char *path)
{
	AUTO_FREE char *word = text_shell_word(path_below(path, plan->cwd) ?: path);

	buf_printf(flags, " --write %s", word);
}

void git_locks_add_hint(const struct git_locks *locks, const struct plan *plan, struct strv *hints)
{
	const char *path = locks->config;

	if (!path)
		return;

	AUTO_STRV struct strv deleted = read_deleted(locks);
	AUTO_FREE char *lock = xasprintf("%s.lock", path_name(path));
	AUTO_FREE char *folder = path_parent(path);
	AUTO_FREE char *logs = path_join(folder, "logs");
	AUTO_BUF struct buf flags = { 0 };

	if (strv_has(&deleted, lock))
		add_flag(&flags, plan, path);
	/* A reflog that holds a token is a read-only copy too, and stops every commit. */
	FOR_EACH(entry, &plan->withheld)
		if (path_below(entry->path, logs) && strv_has(&deleted, "HEAD.lock"))
			add_flag(&flags, plan, entry->path);
	if (!flags.len)
		return;
	strv_take(
		hints,
		xasprintf(
			"some of git's files were read-only; if the command must change them, pass%s",
			flags.data));
}
