#include "plan/env.h"

#include <fnmatch.h>
#include <search.h>
#include <unistd.h>

#include "base/text.h"

struct env_key {
	const char *name;
	size_t index;
};

static int compare_keys(const void *a, const void *b)
{
	return strcmp(((const struct env_key *)a)->name, ((const struct env_key *)b)->name);
}

void env_clear(struct env *env)
{
	tdestroy(env->by_name, free);
	FOR_EACH(variable, env) {
		free(variable->name);
		free(variable->value);
	}
	free(env->items);
	*env = (struct env){ 0 };
}

static struct variable *find(const struct env *env, const char *name)
{
	struct env_key **key = tfind(&(struct env_key){ name }, &env->by_name, compare_keys);

	return key ? &env->items[(*key)->index] : NULL;
}

static struct variable *add(struct env *env, const char *name)
{
	struct variable *variable = LIST_ADD(env);
	struct env_key *key = xcalloc(1, sizeof(*key));

	variable->name = xstrdup(name);
	*key = (struct env_key){ variable->name, env->len - 1 };
	xchecked(tsearch(key, &env->by_name, compare_keys));
	return variable;
}

void env_set(struct env *env, const char *name, const char *value, const char *why)
{
	struct variable *variable = find(env, name) ?: add(env, name);
	AUTO_FREE char *old = variable->value; /* @value may point into it */

	variable->value = xstrdup(value);
	variable->why = why;
}

static void pass_matching(struct env *env, const char *glob, const char *why)
{
	for (char **entry = environ; entry && *entry; entry++) {
		AUTO_FREE char *name = xstrndup(*entry, strcspn(*entry, "="));

		if (fnmatch(glob, name, 0) == 0)
			env_pass(env, name, why);
	}
}

void env_set_words(struct env *env, const char *words, const char *why)
{
	AUTO_FREE char *copy = xstrdup(words);

	for (char *rest = copy, *value; (value = strsep(&rest, " "));) {
		const char *name = strsep(&value, "=");

		if (value)
			env_set(env, name, value, why);
		else
			pass_matching(env, name, why);
	}
}

void env_pass(struct env *env, const char *name, const char *why)
{
	const char *value = getenv(name);

	if (value)
		env_set(env, name, value, why);
}

const char *env_get(const struct env *env, const char *name)
{
	const struct variable *variable = find(env, name);

	return variable ? variable->value : NULL;
}

void env_export(const struct env *env, struct strv *envp)
{
	FOR_EACH(variable, env)
		strv_take(envp, xasprintf("%s=%s", variable->name, variable->value));
}
