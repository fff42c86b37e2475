/* CTest and meson test. Each test is a program of its own, so all are in one unit, with no name. */
#include <stdio.h>
#include <sys/param.h>

#include "base/text.h"
#include "frameworks/result-reader.h"

#define NUMBER_MAX 20

/* What follows the "3/12 " that a result starts with, or NULL. */
static char *after_count(char *line)
{
	int len = 0;

	sscanf(line, " %*[0-9]/%*[0-9]%n", &len);
	return len && line[len] == ' ' ? line + len + 1 : NULL;
}

void ctest_select(struct test_call *call, const struct selection *selection)
{
	AUTO_FREE char *pattern = pattern_join(&selection->keys);

	if (selection->by_key)
		words_add_option(&call->options, "-R", pattern);
}

/* " 3/12 Test  #7: NAME ......***Failed    0.01 sec" */
void ctest_read(struct result_reader *reader, char *line)
{
	/* With --repeat, only a test's last run has the count. */
	const char *rest = after_count(line) ?: line + strspn(line, " ");
	char *name = text_after(rest, "Test ") ? strstr(rest, ": ") : NULL;
	char *dots = name ? strstr(name, ".   Passed ") ?: strstr(name, ".***") : NULL;

	if (!dots)
		return;

	enum test_state state = dots[1] == ' ' ? TEST_PASSED : TEST_FAILED;
	char *unit = strstr(dots, " sec");

	if (text_after(dots, ".***Skipped") || text_after(dots, ".***Not Run (Disabled)"))
		state = TEST_SKIPPED;
	if (unit)
		*unit = '\0';

	double seconds = strtod(strrchr(dots, ' ') ?: "", NULL);

	name += strlen(": ");
	while (dots > name && *dots == '.')
		dots--;
	*dots = '\0';

	AUTO_FREE char *key = pattern_escape(name);
	AUTO_FREE char *number = xstrndup(rest, MIN(strcspn(rest, ":"), NUMBER_MAX));
	struct test_result *earlier =
		json_object_get(reader->noted, number) ? reader_find(reader, "", name) : NULL;

	if (earlier) {
		earlier->state = state;
	} else if (reader_add(reader, "", name, key, state, seconds)) {
		reader->noted = reader->noted ?: xchecked(json_object());
		json_object_set_new(reader->noted, number, json_true());
	}
}

/* A key is PROJECT:NAME. */
static bool needs_project(const struct selection *selection, const char *key)
{
	FOR_EACH(each, selection->known) {
		const char *other = (*each)->call == selection->call ? (*each)->key : NULL;

		if (other && !streq(other, key) &&
		    streq(strchrnul(other, ':'), strchrnul(key, ':')))
			return true;
	}
	return false;
}

/* meson shows a project under another name than it selects it by, if that has spaces. */
void meson_select(struct test_call *call, const struct selection *selection)
{
	if (!selection->by_key)
		return;
	words_clear(&call->operands);
	FOR_EACH(key, &selection->keys) {
		const char *name = strchrnul(*key, ':');

		if (needs_project(selection, *key))
			words_add(&call->operands, *key);
		else
			words_add(&call->operands, name + (*name && name[1] != '-'));
	}
	if (!selection->keys.len)
		words_add(&call->operands, "no project:no test");
}

/*
 * From "SUITES - PROJECT:NAME" or "PROJECT:NAME". Before meson 1.10, it is "PROJECT:SUITES / NAME",
 * "PROJECT / NAME" or NAME. No name holds a colon.
 */
static char *meson_key(const char *shown)
{
	const char *slash = text_after(strchrnul(shown, ' '), " / "), *colon = strchr(shown, ':');

	if (slash)
		return xasprintf("%.*s:%s", (int)strcspn(shown, ": "), shown, slash);
	if (!colon)
		return xasprintf(":%s", shown);

	const char *space = memrchr(shown, ' ', colon - shown);
	struct buf key = { 0 };

	/* These releases take globs. */
	for (const char *c = space ? space + 1 : shown; *c; c++)
		buf_printf(&key, strchr("*?[", *c) ? "[%c]" : "%c",
			   c < colon && *c == '_' ? '?' : *c);
	return buf_take(&key);
}

static enum test_state meson_state(const char *word)
{
	if (list_matches("OK EXPECTEDFAIL", word))
		return TEST_PASSED;
	if (list_matches("SKIP IGNORED", word))
		return TEST_SKIPPED;
	return list_matches("FAIL UNEXPECTEDPASS TIMEOUT INTERRUPT ERROR", word) ? TEST_FAILED
										 : TEST_ABSENT;
}

/* " 3/12 NAME     FAIL     0.01s   exit status 1" */
void meson_read(struct result_reader *reader, char *line)
{
	char *name = after_count(line);

	reader->deaf = reader->deaf || streq(line, "Summary of Failures:");
	for (char *at = name; at && !reader->deaf && (at = strchr(at, ' '));) {
		char *word = at + strspn(at, " "), *end;
		AUTO_FREE char *status = xstrndup(word, strcspn(word, " "));
		enum test_state state = meson_state(status);
		double seconds = state ? strtod(word + strlen(status), &end) : 0;

		if (state && *end == 's') {
			*at = '\0';

			AUTO_FREE char *key = meson_key(name);

			reader_add(reader, "", name, key, state, seconds);
			return;
		}
		at = word;
	}
}
