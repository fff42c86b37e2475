#include "cmd/why/suspects.h"

#include <fcntl.h>
#include <strings.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/plan.h"

/* They describe the jar, or a network or scratch space that no trial has. */
static const char *const never_passed[] = {
	"BELLJAR",     "TMPDIR",    "XDG_RUNTIME_DIR", "http_proxy",
	"https_proxy", "all_proxy", "no_proxy",	       "CARGO_NET_OFFLINE",
};

/* No setting unsets a variable, but to those who read these, empty is the same. */
static const char *const unset_if_empty[] = { "LANG", "PYTHONHASHSEED" };

void suspects_clear(struct suspects *suspects)
{
	FOR_EACH(suspect, suspects)
		free(suspect->text);
	free(suspects->items);
	strv_clear(&suspects->stores);
	strv_clear(&suspects->untried);
	*suspects = (struct suspects){ 0 };
}

size_t suspects_add(struct suspects *suspects, enum suspect_kind kind, const char *text)
{
	const struct suspect fresh = { kind, xstrdup(text) };

	*LIST_ADD(suspects) = fresh;
	return suspects->len - 1;
}

static bool looks_secret(const char *name)
{
	return variable_looks_secret(name) || value_looks_secret(getenv(name) ?: "");
}

bool suspect_looks_secret(const struct suspect *suspect)
{
	return suspect->kind == SUSPECT_VARIABLE && !strchr(suspect->text, '=') &&
	       looks_secret(suspect->text);
}

/* A value that the user has set is no accident of the jar. */
static bool may_change(const struct plan *plan, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(never_passed); i++)
		if (strcasecmp(name, never_passed[i]) == 0)
			return false;
	FOR_EACH(value, &plan->settings->env)
		if (*(text_after(value->text, name) ?: "") == '=')
			return false;
	return *name && !strpbrk(name, "* \t\n");
}

static void add_callers_variables(struct suspects *suspects, bool secret, struct ids *ids)
{
	AUTO_STRV struct strv entries = { 0 };

	strv_add_all(&entries, environ);
	strv_sort(&entries);
	FOR_EACH(entry, &entries) {
		AUTO_FREE char *name = xstrndup(*entry, strcspn(*entry, "="));
		const char *inside = env_get(&suspects->plan->env, name);
		const char *outside = getenv(name);

		if (outside && !(inside && streq(inside, outside)) &&
		    looks_secret(name) == secret && may_change(suspects->plan, name))
			ids_add(ids, suspects_add(suspects, SUSPECT_VARIABLE, name));
	}
}

/* By name if it has one: that means the same on a teammate's machine. */
static char *host_zone(void)
{
	AUTO_FREE char *target = fd_readlink(AT_FDCWD, "/etc/localtime");
	const char *name = target ? strstr(target, "zoneinfo/") : NULL;

	return xstrdup(name ? name + strlen("zoneinfo/") : ":/etc/localtime");
}

/* For a variable that the jar sets and the caller does not. */
static void add_undoing(struct suspects *suspects, const char *name, const char *value,
			struct ids *ids)
{
	AUTO_FREE char *text = xasprintf("%s=%s", name, value);

	if (!getenv(name) && may_change(suspects->plan, name))
		ids_add(ids, suspects_add(suspects, SUSPECT_VARIABLE, text));
}

static void add_variables(struct suspects *suspects, struct ids *ids)
{
	AUTO_FREE char *zone = host_zone();

	add_callers_variables(suspects, false, ids);
	if (!streq(path_name(zone), "UTC"))
		add_undoing(suspects, "TZ", zone, ids);
	for (size_t i = 0; i < ARRAY_SIZE(unset_if_empty); i++)
		add_undoing(suspects, unset_if_empty[i], "", ids);
	add_callers_variables(suspects, true, ids);
}

void suspects_gather(struct suspects *suspects, const struct plan *plan, struct id_sets *starts)
{
	unsigned int mode = plan->settings->workspace_mode;
	struct ids variables = { 0 }, files = { 0 };
	AUTO(ids_clear) struct ids redacted = { 0 };

	suspects->plan = plan;
	add_variables(suspects, &variables);
	hidden_gather(suspects, &files);
	hidden_add_withheld(suspects, true, &files);
	/* Last, as few trials then pay for the copy. */
	if (mode == WORKSPACE_AUTO || mode == WORKSPACE_OVERLAY)
		ids_add(&files, suspects_add(suspects, SUSPECT_COPY, "copy"));

	struct ids all = ids_combine(&variables, ID_NONE, &files, files.len);

	*LIST_ADD(starts) = all;
	*LIST_ADD(starts) = variables;
	*LIST_ADD(starts) = files;

	/* Apart, since a file such as .git/config is read-only once it is shown as it is. */
	hidden_add_withheld(suspects, false, &redacted);
	if (redacted.len)
		*LIST_ADD(starts) = ids_combine(&all, ID_NONE, &redacted, redacted.len);
}
