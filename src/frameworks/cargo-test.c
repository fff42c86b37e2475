/*
 * cargo test and nextest. A unit is a test program, named as nextest does it: PACKAGE for the
 * library, PACKAGE::NAME for a file in tests/, and else PACKAGE::KIND/NAME.
 */
#include "base/path.h"
#include "base/text.h"
#include "frameworks/result-reader.h"

#define UNITS_MAX 100000
#define DOC "doc/"
#define LINE "(line "

/* Whether another package has a test of that name, in the same kind of program. */
static bool has_namesake(const struct selection *selection, const char *unit)
{
	FOR_EACH(each, selection->known)
		if ((*each)->key && !streq((*each)->unit, unit) &&
		    streq(strchrnul((*each)->unit, ':'), strchrnul(unit, ':')) &&
		    strv_has(&selection->keys, (*each)->key))
			return true;
	return false;
}

/* The other packages stay if they can, as they decide which features this one is built with. */
static void name_unit(struct test_call *call, const struct selection *selection)
{
	const char *unit = selection->units.items[0], *target = strstr(unit, "::");
	AUTO_FREE char *package = xstrndup(unit, strcspn(unit, ":"));

	if (selection->keys.len == 1 && has_namesake(selection, unit)) {
		options_drop(&call->options, "-p --package --workspace --all --exclude");
		words_add_option(&call->options, "-p", package);
	}
	options_drop(&call->options,
		     "--lib --doc --bin* --test --tests --bench* --example* --all-targets");
	if (!target || text_after(target + 2, DOC)) {
		words_add(&call->options, target ? "--doc" : "--lib");
		return;
	}
	target += 2;

	const char *slash = strchr(target, '/');
	AUTO_FREE char *option =
		slash ? xasprintf("--%.*s", (int)(slash - target), target) : xstrdup("--test");

	words_add_option(&call->options, option, slash ? slash + 1 : target);
}

/* The operands of the call and those in its tail are all parts of names. */
static void drop_names(struct test_call *call)
{
	struct words tail = { 0 };

	for (size_t i = 0; i < call->tail.len; i++)
		if (call->tail.items[i].is_value || *call->tail.items[i].text == '-')
			words_copy(&tail, &call->tail, i, i + 1);
	words_clear(&call->operands);
	words_clear(&call->tail);
	call->tail = tail;
}

static bool ends_a_key(const struct strv *keys, const char *end)
{
	FOR_EACH(key, keys)
		if (strstr(*key, end))
			return true;
	return false;
}

/* rustdoc splits its arguments at spaces. So a key is "5)", and "15)" has to be skipped. */
static void name_doc_tests(struct test_call *call, const struct strv *keys)
{
	words_add_all(&call->tail, keys->items);
	FOR_EACH(key, keys) {
		for (int digit = '0'; digit <= '9'; digit++) {
			AUTO_FREE char *longer = xasprintf("%c%s", digit, *key);

			if (!ends_a_key(keys, longer))
				words_add_option(&call->tail, "--skip", longer);
		}
	}
}

void cargo_select(struct test_call *call, const struct selection *selection)
{
	const struct strv *keys = &selection->keys;

	if (selection->units.len)
		name_unit(call, selection);
	if (!selection->by_key)
		return;
	drop_names(call);
	if (keys->len && strstr(selection->units.items[0], "::" DOC)) {
		name_doc_tests(call, keys);
		return;
	}
	words_add(&call->tail, "--exact");
	words_add_all(&call->tail, keys->len ? keys->items : (char *[]){ (char *)"-", NULL });
}

static char *filter_for(const struct selection *selection)
{
	struct buf filter = { 0 };

	if (selection->units.len)
		buf_printf(&filter, "binary_id(=%s)%s", selection->units.items[0],
			   selection->by_key ? " & " : "");
	buf_add_text(&filter, selection->keys.len > 1 ? "(" : "");
	FOR_EACH(key, &selection->keys) {
		buf_add_text(&filter, key == selection->keys.items ? "test(=" : " | test(=");
		buf_add_escaped(&filter, *key, "\\),");
		buf_add_char(&filter, ')');
	}
	buf_add_text(&filter, selection->keys.len > 1 ? ")" : "");
	/* With none(), it would not even start the program. */
	buf_add_text(&filter, selection->by_key && !selection->keys.len ? "test(=-)" : "");
	return buf_take(&filter);
}

/* It runs the tests of any of its filters, so each of the user's has to be narrowed. */
void nextest_select(struct test_call *call, const struct selection *selection)
{
	AUTO_FREE char *filter = filter_for(selection);
	bool is_narrowed = !*filter;

	if (selection->by_key)
		drop_names(call);
	for (size_t i = 1; *filter && i < call->options.len; i++) {
		struct word *value = &call->options.items[i];

		if (value->raw || !list_matches("-E --filterset --filter-expr", value[-1].text))
			continue;

		AUTO_FREE char *own = value->text;

		value->text = xasprintf("(%s) & %s", own, filter);
		is_narrowed = true;
	}
	if (!is_narrowed)
		words_add_option(&call->options, "-E", filter);
}

/*
 * The output of cargo test
 */

/* From "NAME VERSION (URL)", "URL#NAME@VERSION", or a URL that ends in NAME and "#VERSION". */
static char *package_name(const char *id)
{
	const char *hash = strrchr(id, '#');

	if (strchr(id, ' ') || !hash)
		return xstrndup(id, strcspn(id, " "));
	if (strchr(hash, '@'))
		return xstrndup(hash + 1, strcspn(hash + 1, "@"));

	AUTO_FREE char *url = xstrndup(id, hash - id);

	return xstrdup(path_name(url));
}

/* Notes the unit under the word that cargo will announce it by. */
static void read_artifact(struct result_reader *reader, const char *line)
{
	json_auto_t *artifact = reader_parse(line);
	const json_t *target = json_object_get(artifact, "target");
	const char *kind = json_string_value(json_array_get(json_object_get(target, "kind"), 0));
	const char *name = reader_text(target, "name"), *id = reader_text(artifact, "package_id");
	const char *program = reader_text(artifact, "executable");

	if (!kind || !name || !id || json_object_size(reader->noted) == UNITS_MAX ||
	    strlen(id) + strlen(name) + strlen(kind) + strlen(program ?: "") > 4096)
		return;

	AUTO_FREE char *package = package_name(id);
	AUTO_FREE char *word = xstrdup(program ? path_name(program) : name);
	AUTO_FREE char *unit = NULL;

	for (char *dash; !program && (dash = strchr(word, '-'));)
		*dash = '_';
	if (!program)
		unit = xasprintf("%s::" DOC "%s", package, word);
	else if (list_matches("bin bench example", kind))
		unit = xasprintf("%s::%s/%s", package, kind, name);
	else if (streq(kind, "test"))
		unit = xasprintf("%s::%s", package, name);
	reader->noted = reader->noted ?: xchecked(json_object());
	json_object_set_new(reader->noted, word, json_sprintf("%s", unit ?: package));
}

/* @rest is "tests/a.rs (target/debug/deps/a-1f2e)", or a library's name. */
static void begin_unit(struct result_reader *reader, char *rest)
{
	char *word = (char *)path_name(rest);

	word[strcspn(word, ")")] = '\0';
	for (char *dash; word == rest && (dash = strchr(word, '-'));)
		*dash = '_';

	const char *unit = reader_text(reader->noted, word);

	if (!unit)
		return;
	free(reader->unit);
	reader->unit = xstrdup(unit);
	reader->open = NULL;
	reader->deaf = false;
	reader_add(reader, unit, NULL, NULL, TEST_PASSED, 0);
}

static void cut_end(char *text, const char *end)
{
	if (strlen(text) > strlen(end) && streq(text + strlen(text) - strlen(end), end))
		text[strlen(text) - strlen(end)] = '\0';
}

/* With one thread, what a test's child prints comes between the name and this. */
static void end_test(struct result_reader *reader, const char *rest)
{
	if (list_matches("*ok", rest))
		reader->open->state = TEST_PASSED;
	else if (text_after(rest, "ignored"))
		reader->open->state = TEST_SKIPPED;
	else if (!list_matches("*FAILED", rest))
		return;
	reader->open->ended = reader->now;
	reader->open = NULL;
}

static void begin_test(struct result_reader *reader, char *name, char *dots)
{
	const char *rest = dots + strlen(" ... ");

	*dots = '\0';
	cut_end(name, " - should panic");
	cut_end(name, " - compile fail");
	cut_end(name, " - compile");

	const char *line = strstr(reader->unit, "::" DOC) ? strstr(name, LINE) : NULL;

	reader->open = reader_add(reader, reader->unit, name, line ? line + strlen(LINE) : name,
				  TEST_FAILED, 0);
	if (reader->open)
		end_test(reader, rest);
}

void cargo_read(struct result_reader *reader, char *line)
{
	const char *name = text_after(line, "test ");
	const char *unit = text_after(line, "     Running ") ?: text_after(line, "   Doc-tests ");
	struct test_result *failed;

	if (text_after(line, "test result: ") || streq(line, "failures:") ||
	    streq(line, "successes:"))
		reader->deaf = !name;
	else if (reader->deaf)
		return;
	else if (text_after(line, "{\"reason\":\"compiler-artifact\""))
		read_artifact(reader, line);
	else if (unit)
		begin_unit(reader, (char *)unit);
	else if (reader->unit && name && strstr(name, " ... "))
		begin_test(reader, (char *)name, strstr(name, " ... "));
	else if (reader->unit && list_matches("error:?*test?failed*", line) &&
		 (failed = reader_find(reader, reader->unit, NULL)))
		failed->state = TEST_FAILED;
	else if (reader->open)
		end_test(reader, line);
}

/*
 * The output of nextest, such as "  TRY 2 PASS [   0.004s] (1/5) UNIT NAME"
 */

static enum test_state state_of(const char *status)
{
	if (list_matches("PASS LEAK", status))
		return TEST_PASSED;
	if (streq(status, "SKIP"))
		return TEST_SKIPPED;
	return list_matches("FAIL* FL+LK *-FAIL LKFAIL XFAIL SIG* TIMEOUT TMT ABORT SEGV ABRT KILL",
			    status)
		       ? TEST_FAILED
		       : TEST_ABSENT;
}

void nextest_read(struct result_reader *reader, char *line)
{
	char *time = strstr(line, " ["), *unit = time ? strstr(time, "] ") : NULL;

	reader->deaf = reader->deaf || text_after(line + strspn(line, " "), "Summary [");
	if (!unit || reader->deaf)
		return;
	*time = '\0';
	unit += strlen("] ");
	if (*unit == '(' && strstr(unit, ") "))
		unit = strstr(unit, ") ") + strlen(") ");
	unit += strspn(unit, " ");

	enum test_state state = state_of(strrchr(line, ' ') ? strrchr(line, ' ') + 1 : line);
	char *name = strchr(unit, ' ');

	if (!state || !name)
		return;
	*name++ = '\0';
	name += strspn(name, " ");

	struct test_result *earlier = reader_find(reader, unit, name);

	if (earlier)
		earlier->state = state;
	else
		reader_add(reader, unit, name, name, state, strtod(time + strlen(" ["), NULL));
}
