#include "cmd/why/trial.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "config/glob.h"
#include "jar/jar.h"
#include "plan/system.h"

/* The descriptors that a run needs beside those for its mounts. */
#define SPARE_FDS 64

enum {
	TRIAL_ERROR,
	TRIAL_EXEC_ERROR,
	TRIAL_ATTEMPTS,
	TRIAL_STATUS,
	TRIAL_EXIT_CODE,
	TRIAL_VERDICT, /* the last */
};

bool trial_shut_doors(struct settings *settings)
{
	bool led_out = settings->allow.len || settings->forward.len;

	values_clear(&settings->allow);
	values_clear(&settings->forward);
	values_clear(&settings->publish);
	return led_out;
}

static void add_suspects(struct settings *settings, const struct suspects *suspects,
			 const struct ids *set)
{
	FOR_EACH(id, set) {
		const struct suspect *suspect = &suspects->items[*id];

		if (suspect->kind == SUSPECT_VARIABLE)
			values_add(&settings->env, suspect->text, NULL, NULL);
		else if (suspect->kind == SUSPECT_COPY)
			settings->workspace_mode = WORKSPACE_COPY;
		/* A home is in use, and its files come and go. */
		else if (suspect->kind != SUSPECT_FOLDER && path_type("/", suspect->text))
			values_add(&settings->borrow, suspect->text, NULL, NULL);
	}
}

static void make_read_only(struct mounts *mounts, const char *path)
{
	AUTO_FREE char *real = path_resolve(path, NULL);

	FOR_EACH(mount, mounts)
		mount->read_only |= real && streq(mount->path, real);
}

static void add_folder(struct mounts *mounts, const char *path)
{
	AUTO_FREE char *real = mounts_add_route(mounts, path);

	if (real)
		mounts_add(mounts, MOUNT_FOLDER, RANK_ROUTE, real, "made for a trial");
	mounts_settle(mounts);
}

/* Does what no setting can ask for. */
static void amend_plan(struct plan *plan, const struct suspects *suspects, const struct ids *set)
{
	FOR_EACH(id, set) {
		const struct suspect *suspect = &suspects->items[*id];

		if (suspect->kind == SUSPECT_READ)
			make_read_only(&plan->mounts, suspect->text);
		else if (suspect->kind == SUSPECT_FOLDER)
			add_folder(&plan->mounts, suspect->text);
	}
}

bool trial_can_discard(const struct mount *mount)
{
	return (S_ISDIR(mount->mode) || S_ISREG(mount->mode)) &&
	       !system_is_kernel_path(mount->path);
}

/* A run would make the missing folder on the host. A trial needs a layer to make it in. */
static void make_place_for(struct mounts *mounts, const char *path)
{
	AUTO_FREE char *parent = path_parent(path);
	const struct mount *found = mounts_holder(mounts, parent);

	if (found && found->kind == MOUNT_READ && found->rank == RANK_USER) {
		struct mount *holder = &mounts->items[found - mounts->items];

		holder->kind = MOUNT_THROWAWAY;
		holder->read_only = true;
	}
}

static void discard_write(struct plan *plan, struct settings *settings, struct mount *mount)
{
	if (mount->missing)
		make_place_for(&plan->mounts, mount->path);
	mount->kind = mount->missing ? MOUNT_SCRATCH : MOUNT_THROWAWAY;
	mount->as_owner &= !mount->missing;
	mount->missing = false;

	if (!trial_can_discard(mount)) {
		mount->kind = MOUNT_HIDE;
		mount->as_owner = false;
	} else if (streq(mount->path, plan->workspace)) {
		/* Only a copy keeps hard links as the real tree does, where nothing is dirt. */
		mount->rank = RANK_WORKSPACE;
		settings->workspace_mode = WORKSPACE_COPY;
		settings->fail_on &= ~FAIL_ON_DIRTY;
	}
}

/* The standard streams, and each descriptor of `keep-fd`, lead nowhere. */
static int mute(const struct values *kept, struct error *error)
{
	AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	bool done = null >= 0;

	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		done = done && dup2(null, fd) >= 0;
	FOR_EACH(value, kept) {
		uint64_t fd = 0;

		text_to_number(value->text, INT32_MAX, &fd);
		done = done && dup2(null, (int)fd) >= 0;
	}
	return done ? 0 : error_set(error, errno, "cannot send a trial's output to /dev/null");
}

/* Only where it must be, as the command inherits the limit. */
static void make_room_for(size_t mounts)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < 2 * mounts + SPARE_FDS) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

static void run(const struct experiment *experiment, const struct ids *set,
		struct settings *settings, struct outcome *outcome)
{
	AUTO_PLAN struct plan plan = { 0 };

	add_suspects(settings, experiment->suspects, set);
	if (mute(&settings->keep_fd, &outcome->error) < 0 ||
	    plan_make(&plan,
		      &(struct invocation){ settings, experiment->argv, experiment->project },
		      &outcome->error) < 0)
		return;
	amend_plan(&plan, experiment->suspects, set);
	FOR_EACH(mount, &plan.mounts)
		if (mount->kind == MOUNT_WRITE)
			discard_write(&plan, settings, mount);
	make_room_for(plan.mounts.len);

	/* Nothing is kept, but what would have been is still no dirt. */
	AUTO_STRV struct strv keep = plan.keep;

	plan.keep = (struct strv){ 0 };
	jar_run(&plan, outcome);
	FOR_EACH(change, &outcome->changes)
		outcome->changes.dirt -=
			change->kind != CHANGE_DELETED && globs_match(&keep, change->path);
}

static int send_outcome(int channel, const struct outcome *outcome)
{
	AUTO_BUF struct buf attempts = { 0 };

	attempts_pack(&outcome->attempts, &attempts);
	if ((outcome->error.what &&
	     channel_send_error(channel, TRIAL_ERROR, &outcome->error) < 0) ||
	    (outcome->exec_error.what &&
	     channel_send_error(channel, TRIAL_EXEC_ERROR, &outcome->exec_error) < 0) ||
	    (outcome->ended && channel_send(channel, TRIAL_STATUS, outcome->status) < 0) ||
	    channel_send_data(channel, TRIAL_ATTEMPTS, 0, attempts.data, attempts.len) < 0 ||
	    channel_send(channel, TRIAL_EXIT_CODE, outcome->exit_code) < 0)
		return -1;
	return channel_send(channel, TRIAL_VERDICT, outcome->verdict);
}

void trial_main(const struct experiment *experiment, const struct ids *set, int channel)
{
	/* A shallow copy will do: this process has the lists to itself, and never frees them. */
	struct settings settings = *experiment->settings;
	struct outcome outcome = { 0 };

	run(experiment, set, &settings, &outcome);
	outcome_judge(&outcome, &settings);
	_exit(send_outcome(channel, &outcome) < 0 ? EXIT_BELLJAR : 0);
}

int trial_receive(int channel, struct outcome *outcome)
{
	for (;;) {
		AUTO_MESSAGE struct message message = MESSAGE_INIT;

		if (channel_receive(channel, &message) < 0)
			return -1;
		switch (message.type) {
		case TRIAL_ERROR:
			message_to_error(&message, &outcome->error);
			break;
		case TRIAL_EXEC_ERROR:
			message_to_error(&message, &outcome->exec_error);
			break;
		case TRIAL_ATTEMPTS:
			if (attempts_unpack(&outcome->attempts, message.data, message.len) < 0)
				return -1;
			break;
		case TRIAL_STATUS:
			outcome->ended = true;
			outcome->status = message.value;
			break;
		case TRIAL_EXIT_CODE:
			outcome->exit_code = message.value;
			break;
		default:
			outcome->verdict = message.value;
			return 0;
		}
	}
}
