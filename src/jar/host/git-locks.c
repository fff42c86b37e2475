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

void git_locks_stop(const struct git_locks *locks, struct outcome *outcome)
{
	if (!locks->config)
		return;

	char events[4096] __attribute__((aligned(__alignof__(struct inotify_event))));
	AUTO_FREE char *lock = xasprintf("%s.lock", path_name(locks->config));

	inotify_rm_watch(locks->inotify, locks->watch);
	for (ssize_t len; (len = read(locks->inotify, events, sizeof(events))) > 0;) {
		for (ssize_t at = 0; at < len;) {
			const struct inotify_event *event = (const void *)(events + at);

			outcome->git_tried_config |= event->len && streq(event->name, lock);
			outcome->git_tried_head |= event->len && streq(event->name, "HEAD.lock");
			at += sizeof(*event) + event->len;
		}
	}
}

void git_locks_clear(struct git_locks *locks)
{
	if (locks->config)
		fd_close(&locks->inotify);
}
