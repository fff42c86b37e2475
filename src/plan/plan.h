/* All that a run will get, worked out before anything is changed. `belljar explain` prints it. */
#pragma once

#include "base/strv.h"
#include "config/host.h"
#include "config/settings.h"
#include "plan/caller.h"
#include "plan/doors.h"
#include "plan/env.h"
#include "plan/mounts.h"
#include "plan/overrides.h"

struct toolchain_use {
	const char *name;
	char *path;
	char *why;
};

/* A host path whose secret the jar does not show. */
struct withheld {
	char *path; /* real */
	const char *why;
	bool whole; /* it is left out, and not shown without its secret */
};

/* See plan/git/guard.h. */
struct guard {
	struct strv granted; /* the paths that a `write` names */
	struct strv known;   /* what was there to protect at the start */
	time_t since;
	char *git_config; /* the first of git's configs among them, or NULL */
};

/* Host paths that a jar is shown beyond its settings, for a trial of what a command needs. */
struct borrowed {
	/* Each is shown through an overlay or a copy. One that is gone is skipped. */
	struct strv writable, read_only;
	struct strv folders; /* an empty folder stands in for each */
};

/* Files in which jars hand on what they have built. Each is a descriptor, or 0 for none. */
struct products {
	int in[2]; /* the second is laid over the first */
	int out;   /* only a run with an attempt writes it */
};

struct outcome;

/* What a run is asked to be. All of it is borrowed. */
struct invocation {
	const struct settings *settings;
	char *const *argv;	 /* may be empty; the plan keeps a copy */
	const char *project;	 /* the folder of belljar.ini, or NULL */
	const struct value *dir; /* where the command starts; NULL for the current folder */
	bool list_changes;	 /* list the workspace's changes even without `fail-on dirty` */
	bool by_hand; /* a person is at work in the jar, so each file that is thrown away matters */
	/*
	 * If set, it is called with the judged outcome of a run that failed, while the jar still
	 * stands. If it returns true, a shell opens there, on the controlling terminal.
	 */
	bool (*offer_shell)(void *data, const struct outcome *outcome);
	/* If set, it is called once the jar is empty, before any of its files reach the host. */
	void (*before_results)(void *data);
	void *data;
	bool may_be_outdated; /* SIGTERM says so, and then ends all processes, and soon */
	bool throw_away; /* nothing reaches the host: not through `write`, nor through `keep` */
	struct borrowed borrowed;
	struct products products;
	bool times_attempts; /* the first few, each after a short pause */
	/* If set, the jar is that for `argv` but runs this, as the program of that path or by name.
	 */
	char *const *instead;
	const char *instead_program;
};

struct plan {
	const struct settings *settings; /* borrowed */
	struct invocation asked;
	struct caller caller;
	bool has_seal;	     /* the next two are known */
	enum seal_mode seal; /* never SEAL_AUTO */
	bool shares_pids;    /* with the host */
	/* Under the filter seal: see plan/filter/fit.h. Else NULL. A run may change its digits. */
	char *folder;
	const struct mount *root_only; /* the one for whose sake root's command keeps uid 0 */
	struct strv argv;
	char *program;		 /* the file that argv[0] names outside the jar, or NULL */
	char *workspace;	 /* a real path */
	char *cwd;		 /* where the command starts */
	char *base;		 /* where it would without `dir`: a path in advice starts there */
	char *home;		 /* HOME in the jar */
	char *host_home;	 /* the real path of the caller's home, or NULL */
	char *shelf;		 /* the folder with the workspace's caches; NULL without any */
	struct strv xdg_folders; /* the real paths of the caller's ~/.config and its kin */
	struct env env;
	struct mounts mounts;
	struct overrides overrides;
	struct {
		struct withheld *items;
		size_t len;
	} withheld;
	struct strv skimmed; /* folders too crowded for a full search for credentials */
	struct guard guard;
	struct {
		struct toolchain_use *items;
		size_t len;
	} toolchains;
	struct {
		int *items;
		size_t len;
	} kept_fds;
	struct strv keep;    /* globs, relative to the workspace */
	struct strv excused; /* in their place with `throw_away`: not copied, yet not dirty */
	struct host_patterns ignore, blackhole;
	struct doors doors;
	unsigned int build_tools; /* a bit for each row of build-tools.c that the workspace uses */
};

#define AUTO_PLAN AUTO(plan_clear)

/* Fills @plan, which is all zeroes, from this process's environment and the host's files. */
int plan_make(struct plan *plan, const struct invocation *asked, struct error *error);

/*
 * Only as much as tells where a run could write: the seal, the workspace, and the mounts and globs
 * of the user's paths. It reads none of the workspace's files.
 */
int plan_sketch(struct plan *plan, const struct invocation *asked, struct error *error);

void plan_clear(struct plan *plan);

/* Whether @mount is the throwaway workspace. With `write .` or `read .` there is none. */
bool plan_is_workspace(const struct plan *plan, const struct mount *mount);
