/* Selecting tests in the frameworks for Python and JavaScript. The kit has their reporters. */
#include <fcntl.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "config/glob.h"
#include "frameworks/framework.h"

#define CONFIG_FILE_MAX (1U << 20)

static void name_units(struct test_call *call, const struct selection *selection)
{
	if (!selection->units.len)
		return;
	words_clear(&call->operands);
	FOR_EACH(unit, &selection->units) {
		AUTO_FREE char *path = xasprintf("%s%s", **unit == '-' ? "./" : "", *unit);

		words_add(&call->operands, path);
	}
}

void pytest_select(struct test_call *call, const struct selection *selection)
{
	if (selection->keys.len) {
		words_clear(&call->operands);
		words_add_all(&call->operands, selection->keys.items);
	} else {
		name_units(call, selection);
	}
	/* Every node id starts with that. --collect-only would leave out xdist's workers. */
	if (selection->by_key && !selection->keys.len)
		words_add(&call->options, "--deselect=");
	if (call->kit && selection->units.len)
		words_add(&call->options, "--only-the-arguments");
}

static void name_tests(struct test_call *call, const struct selection *selection,
		       const char *option)
{
	AUTO_FREE char *pattern =
		selection->keys.len ? pattern_join(&selection->keys) : xstrdup("(?!)");

	if (selection->by_key)
		words_add_option(&call->options, option, pattern);
}

void node_select(struct test_call *call, const struct selection *selection)
{
	name_tests(call, selection, "--test-name-pattern");
	name_units(call, selection);
}

void jest_select(struct test_call *call, const struct selection *selection)
{
	name_tests(call, selection, "-t");
	name_units(call, selection);
	if (!selection->units.len)
		return;
	options_drop(&call->options,
		     "--testPathPattern* --test-path-pattern* --shard --runTestsByPath");
	words_add(&call->options, "--runTestsByPath");
}

/* Appends the units that are not selected. Each has an entry of its own. */
static void list_others(const struct selection *selection, struct strv *others)
{
	for (size_t i = 0; selection->units.len && i < selection->known->len; i++) {
		const struct test_result *result = selection->known->items[i];

		if (result->call == selection->call && test_is_unit(result) && !result->twin &&
		    !strv_has(&selection->units, result->unit))
			strv_add(others, result->unit);
	}
}

/* It runs each file whose path holds the operand. */
void vitest_select(struct test_call *call, const struct selection *selection)
{
	AUTO_STRV struct strv others = { 0 };

	list_others(selection, &others);
	FOR_EACH(other, &others) {
		AUTO_FREE char *glob = glob_escape(*other);
		bool comes_along = false;

		FOR_EACH(unit, &selection->units)
			comes_along = comes_along || strcasestr(*other, *unit);
		if (comes_along)
			words_add_option(&call->options, "--exclude", glob);
	}
	options_drop(&call->options, "--shard");
	name_tests(call, selection, "-t");
	name_units(call, selection);
	if (!call->kit && !streq(call->head.items[call->head.len - 1].text, "run")) {
		options_drop(&call->options, "--run");
		words_add(&call->options, "--run");
	}
}

/* Only releases that read these files know --no-invert. */
static bool config_inverts(const char *cwd)
{
	static const char *const names[] = { "package.json",  ".mocharc.js",	".mocharc.cjs",
					     ".mocharc.json", ".mocharc.jsonc", ".mocharc.yaml",
					     ".mocharc.yml" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		AUTO_FREE char *path = path_join(cwd, names[i]);
		AUTO_FREE char *text = file_read(AT_FDCWD, path, CONFIG_FILE_MAX);

		if (text && list_matches("*invert[\"':]*", text))
			return true;
	}
	return false;
}

static bool has_namesake(const struct selection *selection, const char *unit)
{
	FOR_EACH(each, selection->known)
		if ((*each)->key && streq((*each)->unit, unit) &&
		    strv_has(&selection->keys, (*each)->key))
			return true;
	return false;
}

/* Its config adds files to those named, and the tests rely on files that hold none. */
void mocha_select(struct test_call *call, const struct selection *selection)
{
	AUTO_STRV struct strv others = { 0 };

	list_others(selection, &others);
	FOR_EACH(other, &others) {
		AUTO_FREE char *glob = glob_escape(*other);
		AUTO_FREE char *dotted = xasprintf("./%s", glob);

		/* A user's command should be short. */
		if (!call->kit && !has_namesake(selection, *other))
			continue;
		words_add_option(&call->options, "--exclude", glob);
		words_add_option(&call->options, "--exclude", dotted);
	}
	name_tests(call, selection, "--grep");
	if (selection->by_key && config_inverts(call->cwd))
		words_add(&call->options, "--no-invert");
}
