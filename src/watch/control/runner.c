#include "watch/control/runner.h"

#include <fcntl.h>
#include <signal.h>

#include "base/fd.h"
#include "base/text.h"

#define RUNNER_VARIABLE "BELLJAR_RUNNER"
#define ENVIRONMENT_MAX (1 << 20)
#define PAST_LABELS_MAX 1024

static void forget_labels(struct runner *runner, size_t count)
{
	if (!count)
		return;
	for (size_t i = 0; i < count; i++)
		free(runner->past_labels.items[i].label);
	runner->past_labels.len -= count;
	memmove(runner->past_labels.items, runner->past_labels.items + count,
		runner->past_labels.len * sizeof(*runner->past_labels.items));
}

void runner_clear(struct runner *runner)
{
	forget_labels(runner, runner->past_labels.len);
	FOR_EACH(entry, &runner->grown)
		free(entry->started_in);
	host_patterns_clear(&runner->waivers);
	free(runner->past_labels.items);
	free(runner->grown.items);
	free(runner->counts.items);
	free(runner->label);
	*runner = (struct runner){ 0 };
}

void runner_set_label(struct runner *runner, const char *label, pid_t newest)
{
	if (newest < runner->label_after) {
		/* The pids have wrapped around, and no longer tell who came first. */
		forget_labels(runner, runner->past_labels.len);
	} else if (runner->label && newest > runner->label_after) {
		if (runner->past_labels.len == PAST_LABELS_MAX)
			forget_labels(runner, PAST_LABELS_MAX / 2);
		*LIST_ADD(&runner->past_labels) =
			(struct past_label){ TAKE(runner->label), runner->label_after, newest };
	}
	free(runner->label);
	runner->label = label ? xstrdup(label) : NULL;
	runner->label_after = newest;
	host_patterns_clear(&runner->waivers);
	runner->waives_all = false;
}

static struct runner *find_by_pid(const struct runners *runners, pid_t pid)
{
	for (size_t i = runners->len; i-- > 0;)
		if (runners->items[i]->pid == pid)
			return runners->items[i];
	return NULL;
}

struct runner *runners_find_detached(const struct runners *runners, pid_t pid)
{
	for (size_t i = runners->len; i-- > 0;)
		if (runners->items[i]->pid == pid && runners->items[i]->detached)
			return runners->items[i];
	return NULL;
}

/* The pid that a process was told is its runner's, or 0. */
static pid_t inherited_runner(pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/environ", pid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	AUTO_BUF struct buf all = { 0 };
	uint64_t number;

	if (fd < 0 || fd_read_all(fd, ENVIRONMENT_MAX, &all) < 0)
		return 0;
	for (size_t at = 0; at < all.len; at += strlen(all.data + at) + 1) {
		const char *value = text_after(all.data + at, RUNNER_VARIABLE "=");

		if (value && text_to_number(value, INT32_MAX, &number))
			return (pid_t)number;
	}
	return 0;
}

static struct runner *find_by_owner(const struct runners *runners, const struct owner *owner)
{
	struct runner *runner = NULL;

	for (size_t i = owner->pids.len; !runner && i-- > 0;)
		runner = find_by_pid(runners, owner->pids.items[i]);
	if (runner || !owner->pids.len)
		return runner;

	pid_t pid = inherited_runner(owner->pids.items[0]);

	return pid ? find_by_pid(runners, pid) : NULL;
}

static bool may_have_started(const struct runner *runner, const struct owner *owner)
{
	/* A forked child can keep the connection of a runner that has died. */
	if (!runner->label || runner->pid <= 0 || kill(runner->pid, 0) < 0)
		return false;
	return !owner->pids.len || owner->pids.items[0] > runner->pid;
}

void runners_find_candidates(const struct runners *runners, const struct owner *owner,
			     struct runners *candidates)
{
	struct runner *sure = runners->len ? find_by_owner(runners, owner) : NULL;

	if (sure) {
		*LIST_ADD(candidates) = sure;
		return;
	}
	FOR_EACH(runner, runners)
		if (find_by_pid(runners, (*runner)->pid) == *runner &&
		    may_have_started(*runner, owner))
			*LIST_ADD(candidates) = *runner;
}

bool runners_waive(const struct runners *runners, const struct attempt *attempt)
{
	FOR_EACH(runner, runners)
		if ((*runner)->waives_all || attempt_matches(attempt, &(*runner)->waivers))
			return true;
	return false;
}

void runners_label(const struct runners *candidates, struct attempt *attempt)
{
	FOR_EACH(each, candidates) {
		const struct runner *runner = *each;

		if (candidates->len == 1)
			attempt->test = runner->label;
		else
			strv_take(&attempt->candidates, runner->label);
	}
	attempt->waived = runners_waive(candidates, attempt);
}

/* The first of the owner's line that is not the runner or above it; 0 for the runner itself. */
static pid_t branch_of(const struct runner *runner, const struct owner *owner)
{
	for (size_t i = 0; i < owner->pids.len; i++)
		if (owner->pids.items[i] == runner->pid)
			return i + 1 < owner->pids.len ? owner->pids.items[i + 1] : 0;
	return owner->pids.len ? owner->pids.items[0] : 0;
}

static char *earlier_label(const struct runner *runner, const struct owner *owner)
{
	pid_t branch = branch_of(runner, owner);

	FOR_EACH(past, &runner->past_labels)
		if (branch > past->after && branch <= past->last)
			return xstrdup(past->label);
	return NULL;
}

void runners_tell(const struct runners *candidates, const struct owner *owner, size_t id,
		  uint64_t count)
{
	FOR_EACH(each, candidates) {
		struct runner *runner = *each;

		while (runner->counts.len <= id)
			LIST_ADD(&runner->counts);
		if (count && !runner->counts.items[id])
			*LIST_ADD(&runner->grown) =
				(struct grown_entry){ id, earlier_label(runner, owner),
						      branch_of(runner, owner) };
		runner->counts.items[id] += count;
	}
}

void runners_tell_unlisted(const struct runners *candidates, bool exempt, uint64_t count)
{
	/* A bare number cannot say that it may be somebody else's. */
	if (candidates->len != 1)
		return;

	struct runner *runner = candidates->items[0];

	*(exempt ? &runner->unlisted_excused : &runner->unlisted) += count;
}
