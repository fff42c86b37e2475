/* go test. A unit is a package, and a key is a test's name with each level escaped. */
#include "base/text.h"
#include "frameworks/result-reader.h"

/* No real test is nested so deep. */
#define LEVELS_MAX 64

/* Go compiles each alternative anew for each test, so neighbours of one parent share one. */
static char *run_pattern(const struct strv *keys)
{
	AUTO_STRV struct strv leaves = { 0 };
	struct buf pattern = { 0 };

	FOR_EACH(key, keys) {
		const char *leaf = strrchr(*key, '/') ? strrchr(*key, '/') + 1 : *key;
		size_t above = leaf - *key;

		strv_add(&leaves, leaf);
		if (key + 1 < keys->items + keys->len && !strncmp(*key, key[1], above) &&
		    !strchr(key[1] + above, '/'))
			continue;

		AUTO_FREE char *any = pattern_join(&leaves);

		buf_add_text(&pattern, pattern.len ? "|" : "");
		for (const char *level = *key; level < leaf; level = strchr(level, '/') + 1)
			buf_printf(&pattern, "^%.*s$/", (int)strcspn(level, "/"), level);
		buf_add_text(&pattern, any);
		strv_clear(&leaves);
	}
	return keys->len ? buf_take(&pattern) : xstrdup("^$");
}

static bool has_wrapper(const struct test_call *call)
{
	FOR_EACH(word, &call->options)
		if (list_matches("-exec -exec=* --exec --exec=*", word->text))
			return true;
	return false;
}

/* go links a test program anew for each run, which takes longer than most tests. */
static void spare_the_link(struct test_call *call, const struct selection *selection,
			   const char *pattern)
{
	AUTO_FREE char *script = xasprintf("%s/go-program", call->kit);
	AUTO_FREE char *wrapper = xasprintf("/bin/sh '%s' keep", script);
	struct words head = { 0 };

	/* A launcher in front of go may start something that the tests need. */
	if (!selection->is_built || !selection->by_key ||
	    !list_matches("go */go", call->head.items->text)) {
		words_add_option(&call->options, "-exec", wrapper);
		return;
	}
	words_add_all(&head, (char *[]){ (char *)"/bin/sh", script, (char *)"again",
					 (char *)pattern, NULL });
	words_copy(&head, &call->head, 0, call->head.len);
	words_clear(&call->head);
	call->head = head;
}

void go_select(struct test_call *call, const struct selection *selection)
{
	AUTO_FREE char *pattern = run_pattern(&selection->keys);

	if (selection->by_key)
		words_add_option(&call->options, "-run", pattern);
	/* That is the package of files that are named one by one. */
	if (selection->units.len && !strv_has(&selection->units, "command-line-arguments")) {
		words_clear(&call->operands);
		words_add_all(&call->operands, selection->units.items);
	}
	if (call->kit && !has_wrapper(call))
		spare_the_link(call, selection, pattern);
}

/*
 * A subtest's own name may hold slashes. Go selects "a/b" along with "a" even if they are siblings,
 * so then it counts as a part of that.
 */
void go_finish(const struct result_reader *reader, struct test_result *result)
{
	if (!result->key || !*result->unit || !text_after(result->name, result->unit))
		return;

	AUTO_FREE char *name = xstrdup(result->name);
	const struct test_result *whole = NULL;
	char *slash;

	for (int i = 0;
	     !whole && i < LEVELS_MAX && (slash = strrchr(name + strlen(result->unit), '/')); i++) {
		*slash = '\0';
		whole = test_results_find(reader->results,
					  &(struct test_result){ result->call, .name = name });
	}
	if (whole && !result->whole)
		result->whole = xstrdup(whole->name);
}

/* It counts as failed until it has ended: a panic or a timeout leaves it so. */
static void begin_test(struct result_reader *reader, const char *package, const char *test)
{
	AUTO_FREE char *key = pattern_escape(test);

	reader_add(reader, package, test, key, TEST_FAILED, 0);
}

static enum test_state state_of(const char *action)
{
	if (streq(action, "pass"))
		return TEST_PASSED;
	if (streq(action, "skip"))
		return TEST_SKIPPED;
	return streq(action, "fail") ? TEST_FAILED : TEST_ABSENT;
}

void go_read(struct result_reader *reader, char *line)
{
	/* Most events are of this kind, and a test cannot print these quotes unescaped. */
	if (strstr(line, "\"Action\":\"output\""))
		return;

	json_auto_t *event = reader_parse(line);
	const char *action = reader_text(event, "Action"), *test = reader_text(event, "Test");
	const char *package = reader_text(event, "Package");

	if (!action || !package)
		return;

	struct test_result *known = test ? reader_find(reader, package, test) : NULL;
	enum test_state state = state_of(action);

	if (!test && state) {
		reader_add(reader, package, NULL, NULL, state,
			   json_number_value(json_object_get(event, "Elapsed")));
	} else if (test && streq(action, "run")) {
		begin_test(reader, package, test);
	} else if (known && streq(action, "cont")) {
		known->began = known->ended = reader->now;
	} else if (known && state) {
		known->state = state;
		known->ended = reader->now;
	}
}
