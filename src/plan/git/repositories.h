/* The git repositories that a jar shows: their secrets, and what git needs to work there. */
#pragma once

#include "plan/git/git.h"
#include "plan/secrets/withhold.h"

#define GIT_TOKEN_WHY "a token for git"

struct repository {
	char *folder;		  /* a real path: .git, or a submodule's or a worktree's */
	char *top;		  /* its work tree, or NULL */
	struct strv configs;	  /* the files that git would read, whether they exist or not */
	struct git_config config; /* all that they hold, whatever an include's condition */
};

struct repositories {
	struct repository *items;
	size_t len;
};

#define AUTO_REPOSITORIES AUTO(repositories_clear)

void repositories_clear(struct repositories *repositories);

/*
 * Adds the repository of each of @marks that is a `.git`, or the `HEAD` of a bare one, with its
 * submodules and worktrees.
 */
void repositories_find(struct repositories *repositories, const struct strv *marks,
		       struct error *error);

/* Takes the tokens out of their configs and logs, and lets git find a clean tree clean. */
void repositories_adapt(const struct repositories *repositories, struct withholder *withholder);

/* Takes the tokens out of the git config at @path, and of the files that it includes. */
void repositories_withhold_config(struct withholder *withholder, const char *path);

/* The same for all of a repository that a tool keeps, if @folder is one. */
void repositories_withhold_clone(struct withholder *withholder, const char *folder);

/*
 * git in the jar must not commit or stash what stands in for a withheld file. So this lists each in
 * the jar's .git/info/exclude, where a `write` shows the file or the repository.
 */
void git_exclude_withheld(struct withholder *withholder);

/* Passes on what git tells a hook of the index and the repository to use. */
void repositories_pass_variables(struct plan *plan);
