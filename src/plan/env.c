#include "plan/env.h"

#include <fnmatch.h>
#include <search.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/plan.h"

/* A shorter value may be in a text by chance. */
#define SECRET_SIZE_MIN 8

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
		strv_printf(envp, "%s=%s", variable->name, variable->value);
}

/* clang-format off */
static const char *const allowlist[] = {
	"PATH", "CI", "GITHUB_ACTIONS",
	/* the terminal */
	"TERM", "COLORTERM", "COLUMNS", "LINES", "NO_COLOR", "FORCE_COLOR", "CLICOLOR",
	"CLICOLOR_FORCE", "CARGO_TERM_COLOR", "PY_COLORS", "PYTHONUNBUFFERED",
	/* compilers */
	"CC", "CXX", "AR", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "CPATH", "LIBRARY_PATH",
	"LD_LIBRARY_PATH", "PKG_CONFIG_PATH", "RUSTFLAGS", "RUSTDOCFLAGS", "RUST_BACKTRACE",
	"CGO_ENABLED", "GOFLAGS", "GOTOOLCHAIN", "PYTHONDONTWRITEBYTECODE", "ASAN_OPTIONS",
	"UBSAN_OPTIONS",
};

/* None may outrank what a test sets for its own child, as LC_ALL would outrank LANG. */
static const struct {
	const char *name, *value, *why;
} fixed[] = {
	{ "PATH", "/usr/local/bin:/usr/bin:/bin", "the caller has none" },
	{ "USER", JAR_USER, "the jar's user" },
	{ "LOGNAME", JAR_USER, "the jar's user" },
	{ "TMPDIR", "/tmp", "the fresh /tmp" },
	{ "XDG_RUNTIME_DIR", JAR_RUNTIME_DIR, "in the fresh /run" },
	{ "TZ", "UTC", "the same on every machine" },
	{ "LANG", "C.UTF-8", "the same on every machine" },
	{ "PYTHONHASHSEED", "0", "the same on every machine" },
	{ "PIP_DISABLE_PIP_VERSION_CHECK", "1", "stops an update check" },
	{ "NPM_CONFIG_UPDATE_NOTIFIER", "false", "stops an update check" },
	{ "NO_UPDATE_NOTIFIER", "1", "stops an update check" },
	{ "COREPACK_DEFAULT_TO_LATEST", "0", "stops an update check" },
	{ "DENO_NO_UPDATE_CHECK", "1", "stops an update check" },
	{ "RUSTUP_AUTO_INSTALL", "0", "stops an update check" },
}, if_set[] = {
	/* They outrank HOME, and some tools choose other folders once they are set. */
	{ "XDG_CACHE_HOME", ".cache", "in the fresh home" },
	{ "XDG_CONFIG_HOME", ".config", "in the fresh home" },
	{ "XDG_DATA_HOME", ".local/share", "in the fresh home" },
	{ "XDG_STATE_HOME", ".local/state", "in the fresh home" },
};

static const char *const secret_words[] = {
	"TOKEN", "SECRET", "PASS", "CREDENTIAL", "KEY", "AUTH", "COOKIE", "SESSION", "PRIVATE",
};
/* clang-format on */

static void set_depth(struct plan *plan)
{
	AUTO_FREE char *depth = xasprintf("%u", plan->caller.depth + 1);

	env_set(&plan->env, "BELLJAR", depth, "how many jars deep this is");
}

void variables_set_offline(struct plan *plan, const char *name, const char *value)
{
	if (!plan->settings->allow.len && !plan->settings->forward.len)
		env_set(&plan->env, name, value, "no door leads out");
}

void variables_add_defaults(struct plan *plan)
{
	for (size_t i = 0; i < ARRAY_SIZE(fixed); i++)
		env_set(&plan->env, fixed[i].name, fixed[i].value, fixed[i].why);
	env_set(&plan->env, "HOME", plan->home, "the fresh home");
	for (size_t i = 0; i < ARRAY_SIZE(if_set); i++) {
		AUTO_FREE char *path = path_join(plan->home, if_set[i].value);

		if (*(getenv(if_set[i].name) ?: ""))
			env_set(&plan->env, if_set[i].name, path, if_set[i].why);
	}
	for (size_t i = 0; i < ARRAY_SIZE(allowlist); i++)
		env_pass(&plan->env, allowlist[i], "on the allowlist");
	variables_set_offline(plan, "CARGO_NET_OFFLINE", "true");
}

static void set_from_text(struct env *env, const char *text)
{
	AUTO_FREE char *name = xstrndup(text, strcspn(text, "="));

	if (strchr(text, '='))
		env_set(env, name, text + strlen(name) + 1, "the env setting");
	else
		env_pass(env, name, "the env setting");
}

void variables_add_settings(struct plan *plan)
{
	FOR_EACH(value, &plan->settings->env) {
		size_t len = strcspn(value->text, "=*");

		if (value->text[len] != '*') {
			set_from_text(&plan->env, value->text);
			continue;
		}
		for (char **entry = environ; entry && *entry; entry++)
			if (strncmp(*entry, value->text, len) == 0)
				set_from_text(&plan->env, *entry);
	}
	set_depth(plan);
}

bool variable_is_withheld(const struct plan *plan, const char *name)
{
	return *(getenv(name) ?: "") && !env_get(&plan->env, name);
}

bool variable_looks_secret(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(secret_words); i++)
		if (strcasestr(name, secret_words[i]))
			return true;
	return false;
}

bool value_looks_secret(const char *value)
{
	const char *start = strstr(value, "://");

	return start && start[3 + strcspn(start + 3, "@/")] == '@';
}

char *variables_mask(const char *text)
{
	char *masked = xstrdup(text);

	for (char **entry = environ; entry && *entry; entry++) {
		const char *value = strchrnul(*entry, '='), *rest = masked;

		if (strlen(value++) <= SECRET_SIZE_MIN || !strstr(masked, value))
			continue;

		AUTO_FREE char *name = xstrndup(*entry, value - 1 - *entry);
		struct buf out = { 0 };

		if (!variable_looks_secret(name) && !value_looks_secret(value))
			continue;
		for (const char *at; (at = strstr(rest, value)); rest = at + strlen(value))
			buf_printf(&out, "%.*s$%s", (int)(at - rest), rest, name);
		buf_add_text(&out, rest);
		free(masked);
		masked = buf_take(&out);
	}
	return masked;
}
