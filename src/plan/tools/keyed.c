/*
 * Tools that find what they have for a project by the project's path. Under the filter seal they
 * see another, so a variable tells them.
 */
#include <fcntl.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/sha256.h"
#include "base/text.h"
#include "plan/tools/toolchain.h"

#define WHY "the copy has another path than the project"
#define KEY_BYTES 6

/* The nearest @name at or above the current folder, within the workspace; or NULL. */
static char *find_upwards(const struct plan *plan, const char *name)
{
	AUTO_FREE char *folder = xstrdup(plan->cwd);

	for (; *folder && path_below(folder, plan->workspace); *strrchr(folder, '/') = '\0')
		if (path_type(folder, name))
			return path_join(folder, name);
	return NULL;
}

/* Both Poetry and pipenv put a dash and the start of the path's digest into a virtualenv's name. */
static struct strv find_virtualenvs(const char *store, const char *path)
{
	AUTO_CLOSEDIR DIR *listing = fd_opendir(AT_FDCWD, store);
	uint8_t digest[SHA256_SIZE];
	struct strv names = { 0 };

	sha256(path, digest);

	AUTO_FREE char *digits = text_base64(digest, KEY_BYTES);
	AUTO_FREE char *key = xasprintf("-%s", digits);

	for (char *at = key; (at = strpbrk(at, "+/"));)
		*at = *at == '+' ? '-' : '_';
	for (const struct dirent *entry; listing && (entry = fd_readdir(listing));)
		if (strstr(entry->d_name, key))
			strv_add(&names, entry->d_name);
	return names;
}

/* With one for each of several Pythons, only Poetry knows which is meant. */
void keyed_add_poetry(struct plan *plan, const char *store)
{
	AUTO_FREE char *file =
		plan->seal == SEAL_FILTER ? find_upwards(plan, "pyproject.toml") : NULL;

	if (!file || getenv("VIRTUAL_ENV"))
		return;

	AUTO_FREE char *project = path_parent(file);
	AUTO_STRV struct strv names = find_virtualenvs(store, project);
	AUTO_FREE char *path = names.len == 1 ? path_join(store, names.items[0]) : NULL;

	if (!path || path_type(project, ".venv"))
		return;
	env_set(&plan->env, "VIRTUAL_ENV", path, WHY);
	toolchains_note(plan, "virtualenv", path, "Poetry has it for this project");
}

void keyed_add_pipenv(struct plan *plan, const char *store)
{
	AUTO_FREE char *file = plan->seal == SEAL_FILTER ? find_upwards(plan, "Pipfile") : NULL;
	AUTO_STRV struct strv names = file ? find_virtualenvs(store, file) : (struct strv){ 0 };

	if (names.len != 1)
		return;

	AUTO_FREE char *path = path_join(store, names.items[0]);

	env_set(&plan->env, "PIPENV_CUSTOM_VENV_NAME", names.items[0], WHY);
	toolchains_note(plan, "virtualenv", path, "pipenv has it for this project");
}

/* mise keeps a link to each folder that it trusts. Variables are given the copy's path later. */
void keyed_add_mise_trust(struct plan *plan, const char *state)
{
	static const char name[] = "MISE_TRUSTED_CONFIG_PATHS";
	AUTO_FREE char *folder = path_join(state, "trusted-configs");
	AUTO_CLOSEDIR DIR *links = plan->seal == SEAL_FILTER ? fd_opendir(AT_FDCWD, folder) : NULL;
	AUTO_STRV struct strv paths = { 0 };

	if (env_get(&plan->env, name))
		strv_add(&paths, env_get(&plan->env, name));
	for (const struct dirent *entry; links && (entry = fd_readdir(links));) {
		AUTO_FREE char *path = fd_readlink(dirfd(links), entry->d_name);

		if (path &&
		    (path_below(path, plan->workspace) || path_below(plan->workspace, path)))
			strv_take(&paths, TAKE(path));
	}

	AUTO_FREE char *list = strv_join(&paths, ":");

	if (links && paths.len)
		env_set(&plan->env, name, list, WHY);
}
