#include "jar/filter/set-up.h"

#include <errno.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/landlock.h"
#include "base/process.h"
#include "base/text.h"
#include "jar/filter/calls/traps.h"
#include "jar/init/setup/steps.h"
#include "plan/filter/fit.h"
#include "plan/filter/moved.h"

/* What lasts as long as init. */
struct filter_init {
	struct init *init;
	const struct plan *plan;
	struct plan moved; /* the same, with the command and its variables as they are in the jar */
	struct traps traps;
	bool nested;
};

static int find_listener(struct filter_init *self, struct error *error)
{
	self->nested = caller_is_in_filter_jar();

	enum listening listening = self->nested ? LISTENING_OWN : listener_probe();

	if (listening == LISTENING_OWN)
		return 0;
	error_set(error, 0, "the filter seal needs a seccomp listener, and can have none here");
	if (listening == LISTENING_OUTER)
		return error_remedy(error, "inside a jar with namespaces, pass --seal auto");
	return error_remedy(
		error,
		"run belljar outside the sandbox that has a listener of its own, and keep kernel.yama.ptrace_scope below 2\n"
		"a container's policy must allow seccomp(), process_vm_readv() and openat2()");
}

static int forget(struct filter_init *self, struct error *error)
{
	umask(022);
	return forget_caller(self->init, error);
}

static int give_up_rights(struct filter_init *self, struct error *error)
{
	const struct caller *caller = &self->plan->caller;

	/*
	 * The bounding set stays. Under no_new_privs it gives nothing, and without it the kernel
	 * would refuse to start a program that has file capabilities, such as ping.
	 */
	if (caller->shifted && process_become(caller->jar_uid, caller->jar_gid) < 0)
		return error_set(error, errno, "cannot become the jar's user");
	if (process_drop_rights() < 0)
		return error_set(error, errno, "cannot drop the capabilities");
	if (prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) < 0)
		return error_set(error, errno, "cannot tie the jar's life to belljar's");
	return 0;
}

struct ruleset_job {
	const struct filter_init *self;
	struct error error;
};

static void *make_ruleset(void *data)
{
	struct ruleset_job *job = data;
	const struct filter_init *self = job->self;

	self->init->confinement.ruleset =
		grants_make(self->plan, self->init->jar->folder, &job->error);
	return NULL;
}

/* The rules are about the host's files alone, and take about as long as the folder. */
static int fill_folder_and_make_ruleset(struct filter_init *self, struct error *error)
{
	struct ruleset_job job = { self };
	pthread_t thread;
	bool aside = pthread_create(&thread, NULL, make_ruleset, &job) == 0;

	int result = layout_fill(self->init->jar, self->init->jar->folder, error);

	if (aside)
		pthread_join(thread, NULL);
	else
		make_ruleset(&job);
	if (result < 0 || !job.error.what) {
		error_clear(&job.error);
		return result;
	}
	*error = job.error;
	return -1;
}

static int open_watcher(struct filter_init *self, struct error *error)
{
	struct init *init = self->init;
	struct confinement *confinement = &init->confinement;
	const struct watch_source source = { .drain = traps_drain, &self->traps };

	if (init_open_watcher(init, &source, error) < 0)
		return -1;
	self->traps = (struct traps){ init->jar, self->plan, &init->loop, init->watcher };
	if (traps_open(&self->traps, self->nested, error) < 0)
		return -1;

	/* Keyrings belong to a user, whom the command shares. A nested one has all of this already.
	 */
	confinement->sets = FILTER_KEYS;
	if (!self->nested)
		confinement->sets |= FILTER_BASE | FILTER_IO_URING | FILTER_SEAL |
				     (geteuid() == 0 ? FILTER_NEW_SET_ID : 0);
	if (!self->nested && landlock_version() < LANDLOCK_TRUNCATES)
		confinement->sets |= FILTER_BLIND_TRUNCATION;
	confinement->more = self->nested ? NULL : &traps_rules;
	confinement->listen = traps_listen;
	confinement->data = &self->traps;
	return init_open_doors(init, error);
}

static int await_go(struct filter_init *self, struct error *error)
{
	const struct jar *jar = self->init->jar;
	const struct plan *plan = self->plan;

	if (plan->caller.jar_uid == 0)
		jar_send_fallback(jar, plan->root_only,
				  (struct fallback){ plan->root_only ? FALLBACK_STAYS_ROOT
								     : FALLBACK_NO_OTHER_USER });
	if (landlock_version() < LANDLOCK_SCOPES)
		jar_send_fallback(jar, NULL, (struct fallback){ FALLBACK_NO_SIGNAL_SCOPE, E2BIG });
	if (channel_send_fd(jar->channel, JAR_BUILT, 0, jar->folder) < 0)
		return error_set(error, errno, "lost the supervisor");
	return jar_await(jar, JAR_GO, error);
}

/* git gives up if it cannot read the system's config, so it gets the one without the secret. */
static void point_to_git_config(struct plan *plan)
{
	FOR_EACH(override, &plan->overrides) {
		if (!fit_is_git_config(override) || env_get(&plan->env, "GIT_CONFIG_SYSTEM"))
			continue;

		AUTO_FREE char *path = xasprintf("%s/etc/gitconfig", plan->folder);

		env_set(&plan->env, "GIT_CONFIG_SYSTEM", path, "the real one holds a token");
	}
}

static int enter_copy(struct filter_init *self, struct error *error)
{
	const struct plan *plan = self->plan;
	struct plan *moved = &self->moved;

	*moved = *plan;
	moved->argv = (struct strv){ 0 };
	moved->env = (struct env){ 0 };
	moved->cwd = moved_path(plan, plan->cwd);
	moved->program = plan->program ? moved_path(plan, plan->program) : NULL;
	FOR_EACH(word, &plan->argv)
		strv_take(&moved->argv, moved_word(plan, *word));
	FOR_EACH(variable, &plan->env) {
		/* It is fresh even where /tmp itself is the host's. */
		bool fresh = streq(variable->name, "TMPDIR") && streq(variable->value, "/tmp");
		AUTO_FREE char *value = fresh ? xasprintf("%s/tmp", plan->folder)
					      : moved_text(plan, variable->value);

		env_set(&moved->env, variable->name, value, variable->why);
	}
	point_to_git_config(moved);
	self->init->jar->plan = moved;
	if (chdir(moved->cwd) == 0)
		return 0;
	error_set(error, errno, "cannot enter %s in the jar", plan->cwd);
	return error_remedy(error,
			    "start in a folder that the jar shows: `belljar explain` lists them");
}

/*
 * The whole order of the set-up. If a step fails, the command does not start. Only the command is
 * put under Landlock and the filter; init has to look at the host on its behalf.
 */
/* clang-format off */
static const struct {
	enum jar_step topic;
	int (*take)(struct filter_init *self, struct error *error);
} steps[] = {
	{ STEP_WATCHER,     find_listener },
	{ STEP_PREPARATION, forget },		/* the caller's arguments, variables and descriptors */
	{ STEP_PRIVILEGES,  give_up_rights },	/* no capability is left from here on */
	{ STEP_MOUNTS,      fill_folder_and_make_ruleset },	/* the supervisor fills copies */
	{ STEP_WATCHER,     open_watcher },	/* and the doors */
	{ STEP_MOUNTS,      await_go },		/* unless a signal or the timeout has come */
	{ STEP_MOUNTS,      enter_copy },
};
/* clang-format on */

int filter_set_up(struct init *init, struct error *error)
{
	struct filter_init *self = xcalloc(1, sizeof(*self));

	*self = (struct filter_init){ init, init->jar->plan };
	init->entrances.log = -1;
	init->confinement.data = self;
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		init->jar->step = steps[i].topic;
		if (steps[i].take(self, error) < 0)
			return -1;
	}
	return 0;
}
