/* The command's environment, and which variables it gets. */
#pragma once

#include "base/strv.h"

struct variable {
	char *name;
	char *value;
	const char *why; /* a static string, for `belljar explain` */
};

struct env {
	struct variable *items;
	size_t len;
	void *by_name; /* a tsearch() tree, as a prefix can pass on tens of thousands */
};

void env_clear(struct env *env);

/* Sets a variable, or replaces it. */
void env_set(struct env *env, const char *name, const char *value, const char *why);

/* Passes on the caller's variable, if there is one. */
void env_pass(struct env *env, const char *name, const char *why);

/* Sets each NAME=VALUE of @words, which spaces separate, and passes what each GLOB matches. */
void env_set_words(struct env *env, const char *words, const char *why);

/* The value, or NULL. */
const char *env_get(const struct env *env, const char *name);

/* Appends NAME=VALUE for each variable. */
void env_export(const struct env *env, struct strv *envp);

struct plan;

/* The allowlist and the fixed values. The plan's home and caller must be known. */
void variables_add_defaults(struct plan *plan);

/* Sets a tool's switch for working offline, unless a door leads out. */
void variables_set_offline(struct plan *plan, const char *name, const char *value);

/* What the `env` setting asks for, over whatever is there. */
void variables_add_settings(struct plan *plan);

/* Whether the caller has a value for it, and the jar has none. */
bool variable_is_withheld(const struct plan *plan, const char *name);

/* Whether a name suggests that the value is a secret. */
bool variable_looks_secret(const char *name);
/* A copy of @text with $NAME for the value of each of the caller's that looks like a secret. */
char *variables_mask(const char *text);
/* Whether it holds an address such as postgres://user:password@host. */
bool value_looks_secret(const char *value);
