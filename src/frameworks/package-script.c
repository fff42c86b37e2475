#include "frameworks/package-script.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "frameworks/result-reader.h"
#include "frameworks/test-call.h"

#define MANIFEST "package.json"
#define MANIFEST_MAX (4U << 20)
/* Any other may choose further packages, or change how scripts run. */
#define HARMLESS "-s --silent -q --quiet --if-present --offline --loglevel=* --color* --no-color"

/* clang-format off */
static const struct manager {
	const char *calls;
	const char *script; /* if no word names it */
	bool hands_on;	    /* options behind that name are the script's, with no "--" before them */
	const char *launcher, *direct;
} managers[] = {
	{ "npm test, npm t", "test", false, "npm exec -c", "npm exec --" },
	{ "npm run, npm run-script", NULL, false, "npm exec -c", "npm exec --" },
	{ "pnpm t", "test", true, "pnpm exec sh -c", "pnpm exec" },
	{ "pnpm run, pnpm", NULL, true, "pnpm exec sh -c", "pnpm exec" },
	{ "yarn run, yarn", NULL, true, "yarn exec -- sh -c", "yarn exec --" },
	{ "bun run", NULL, true, "bun run sh -c", "bun x" },
};
/* clang-format on */

void package_script_clear(struct package_script *script)
{
	free(script->text);
}

/* That of the nearest package. @way gets the commands that lead to its folder. */
static json_t *read_manifest(const char *cwd, struct buf *way)
{
	AUTO_FREE char *folder = path_resolve(cwd, NULL);

	while (folder && !path_type(folder, MANIFEST) && !streq(folder, "/")) {
		AUTO_FREE char *below = folder;

		folder = path_parent(below);
		buf_add_text(way, "cd .. && ");
	}

	AUTO_FREE char *path = path_join(folder ?: "/", MANIFEST);
	AUTO_FREE char *text = file_read_text(AT_FDCWD, path, MANIFEST_MAX);

	return text ? json_loads(text, 0, NULL) : NULL;
}

/* Returns the script's name, or NULL. */
static const char *read_request(const struct manager *manager, const struct words *words, size_t at,
				struct words *args)
{
	const char *name = manager->script;

	for (; at < words->len; at++) {
		const char *word = words->items[at].text;

		if (name && (manager->hands_on || streq(word, "--"))) {
			words_copy(args, words, at + streq(word, "--"), words->len);
			break;
		}
		if (*word == '-' && !list_matches(HARMLESS, word))
			return NULL;
		if (*word != '-' && name)
			words_copy(args, words, at, at + 1);
		else if (*word != '-')
			name = word;
	}
	return name;
}

static const char *script_named(const json_t *manifest, const char *prefix, const char *name)
{
	AUTO_FREE char *key = xasprintf("%s%s", prefix, name);

	return reader_text(json_object_get(manifest, "scripts"), key);
}

static bool read_script(struct package_script *script, const char *name, const struct words *args,
			const char *cwd)
{
	AUTO_BUF struct buf text = { 0 };
	json_auto_t *manifest = read_manifest(cwd, &text);
	const char *own = script_named(manifest, "", name);
	const char *pre = script_named(manifest, "pre", name);
	const char *post = script_named(manifest, "post", name);
	AUTO_FREE char *more = words_spell(args);

	if (!own)
		return false;
	if (pre && *pre)
		buf_printf(&text, "( %s ) || exit; ", pre);
	buf_printf(&text, post && *post ? "( %s%s%s ) && " : "%s%s%s", own, args->len ? " " : "",
		   more);
	buf_add_text(&text, post ?: "");
	script->text = buf_take(&text);
	return true;
}

bool package_script_find(struct package_script *script, const struct words *words, size_t at,
			 const char *cwd)
{
	for (const struct manager *row = managers; row < managers + ARRAY_SIZE(managers); row++) {
		AUTO_WORDS struct words args = { 0 };
		size_t end = test_call_match(words, at, row->calls);

		if (!end)
			continue;
		for (size_t i = at + 1; i < end; i++)
			if (*words->items[i].text == '-' &&
			    !list_matches(HARMLESS, words->items[i].text))
				return false;

		const char *name = read_request(row, words, end, &args);

		script->launcher = row->launcher;
		script->direct = row->direct;
		return name && read_script(script, name, &args, cwd);
	}
	return false;
}
