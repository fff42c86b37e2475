#include "jar/host/tree/named-paths.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

/* `rm` or a compiler can get thousands of arguments, and a hint is not worth a look at each. */
#define PATHS_MAX 256
#define SETTINGS_MAX (256 << 10)

/* The parts of a word that could be a path: "out.xml", "--junitxml=out.xml", "xml:out.xml". */
static void add_word(struct strv *paths, const struct plan *plan, const char *word)
{
	const char *const parts[] = {
		*word == '-' ? text_after(word, "-o") : word,
		strchr(word, '=') ? strchr(word, '=') + 1 : NULL,
		strchr(word, ':') ? strrchr(word, ':') + 1 : NULL,
	};

	for (size_t i = 0; i < ARRAY_SIZE(parts) && paths->len < PATHS_MAX; i++) {
		if (!parts[i] || !*parts[i])
			continue;

		AUTO_FREE char *path = path_join(plan->cwd, parts[i]);

		if (strstr(path, "/.."))
			strv_take(paths, path_resolve(path, NULL) ?: TAKE(path));
		else if (!strv_has(paths, path))
			strv_take(paths, TAKE(path));
	}
}

static bool is_result_option(const char *word)
{
	AUTO_FREE char *name = xstrndup(word, strcspn(word, "="));

	return (text_after(name, "--") && name[2] && !strstr(name, "temp") &&
		!strstr(name, "cache")) ||
	       streq(name, "log_file");
}

/* Of a line for a shell or a file of settings only the options count: the rest is often scratch. */
static void add_options(struct strv *paths, const struct plan *plan, const char *text)
{
	AUTO_FREE char *copy = xstrdup(text);
	char *rest = copy;
	bool awaits_value = false;

	for (const char *word; (word = strsep(&rest, SHELL_SEPARATORS ",[]"));) {
		if (!*word || streq(word, "="))
			continue;
		/* As in "addopts=--junitxml=out.xml". */
		word = strstr(word, "=--") ? strstr(word, "=--") + 1 : word;
		if (awaits_value || is_result_option(word))
			add_word(paths, plan, word);
		awaits_value = is_result_option(word) && !strchr(word, '=');
	}
}

static void add_pytest_settings(struct strv *paths, const struct plan *plan, const char *folder)
{
	static const char *const names[] = { "pytest.ini",     ".pytest.ini", "pytest.toml",
					     "pyproject.toml", "tox.ini",     "setup.cfg" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		AUTO_FREE char *path = path_join(folder, names[i]);
		AUTO_FREE char *text = file_read(AT_FDCWD, path, SETTINGS_MAX);

		if (text)
			add_options(paths, plan, text);
	}
}

struct strv named_paths_find(const struct plan *plan)
{
	struct strv paths = { 0 };

	add_options(&paths, plan, env_get(&plan->env, "PYTEST_ADDOPTS") ?: "");
	add_pytest_settings(&paths, plan, plan->cwd);
	if (!streq(plan->cwd, plan->workspace))
		add_pytest_settings(&paths, plan, plan->workspace);
	for (size_t i = 1; i < plan->argv.len && paths.len < PATHS_MAX; i++) {
		add_word(&paths, plan, plan->argv.items[i]);
		add_options(&paths, plan, plan->argv.items[i]);
	}
	return paths;
}
