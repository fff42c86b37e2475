#include "frameworks/result-reader.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "plan/filter/moved.h"

/* The kit writes this before each line of its own, which may follow a test's unfinished one. */
#define MARK "\036belljar "

#define LAST_LINES 12
#define LAST_LINE_MAX 200

json_t *reader_parse(const char *line)
{
	return *line == '{' ? json_loads(line, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
}

const char *reader_text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

/* What is no time, such as a negative one, gives 0. */
static uint64_t to_nanoseconds(double seconds)
{
	return seconds > 0 && seconds < (double)UINT32_MAX ? (uint64_t)(seconds * SECOND) : 0;
}

static char *join_name(const struct result_reader *reader, const char *unit, const char *name)
{
	AUTO_FREE char *full = xasprintf("%s%s%s", unit, *unit && name ? " " : "", name ?: "");

	return reader->moved && name ? moved_back(reader->moved, full) : TAKE(full);
}

static struct test_result *add(struct result_reader *reader, struct test_result like,
			       double seconds)
{
	like.call = reader->call;
	like.ended = like.ended ?: reader->now;
	like.began = like.ended - MIN(like.ended, to_nanoseconds(seconds));
	return test_results_add(reader->results, &like);
}

struct test_result *reader_add(struct result_reader *reader, const char *unit, const char *name,
			       const char *key, enum test_state state, double seconds)
{
	AUTO_FREE char *full = join_name(reader, unit, name);

	return add(reader,
		   (struct test_result){ .unit = (char *)unit, full, (char *)key, .state = state },
		   seconds);
}

struct test_result *reader_find(const struct result_reader *reader, const char *unit,
				const char *name)
{
	AUTO_FREE char *full = join_name(reader, unit, name);
	const struct test_result *first = test_results_find(
		reader->results, &(struct test_result){ reader->call, .name = full });

	return first ? first->last_twin : NULL;
}

static void read_report(struct result_reader *reader, const char *line)
{
	json_auto_t *report = reader_parse(line);
	struct test_result like = {
		.unit = (char *)reader_text(report, "unit"),
		.key = (char *)reader_text(report, "key"),
		.whole = (char *)reader_text(report, "whole"),
		.ended = to_nanoseconds(json_number_value(json_object_get(report, "ended"))),
	};

	const char *given = reader_text(report, "name");
	AUTO_FREE char *name = given ? join_name(reader, "", given) : NULL;

	like.name = name ?: like.unit;
	for (enum test_state state = TEST_SKIPPED; state <= TEST_FAILED; state++)
		if (streq(reader_text(report, "state") ?: "", test_state_name(state)))
			like.state = state;
	if (like.unit && like.state)
		add(reader, like, json_number_value(json_object_get(report, "seconds")));
}

static void end_call(struct result_reader *reader)
{
	free(TAKE(reader->unit));
	json_decref(TAKE(reader->noted));
	reader->open = NULL;
	reader->in_call = reader->deaf = false;
}

static void keep_as_last(struct strv *lines, const char *line)
{
	if (lines->len == LAST_LINES) {
		free(lines->items[0]);
		memmove(lines->items, lines->items + 1, lines->len-- * sizeof(*lines->items));
	}
	strv_take(lines, xstrndup(line, LAST_LINE_MAX));
}

static void read_line(struct result_reader *reader)
{
	char *line = reader->line.data;
	const char *own = text_after(strstr(line, MARK) ?: "", MARK);
	uint64_t call;

	if (own && reader->line.len == RESULT_LINE_MAX) {
		reader->results->overflowed = true;
	} else if (own && text_to_number(own, UINT16_MAX, &call) && call < reader->calls->len) {
		end_call(reader);
		reader->call = call;
		reader->in_call = true;
	} else if (own && reader->in_call) {
		read_report(reader, own);
	} else {
		keep_as_last(&reader->results->last_lines, line);
		if (reader->in_call && reader->calls->items[reader->call]->read)
			reader->calls->items[reader->call]->read(reader, line);
	}
}

void result_reader_feed(struct result_reader *reader, const char *bytes, size_t len, uint64_t now)
{
	reader->now = now;
	while (len) {
		const char *end = memchr(bytes, '\n', len);
		size_t part = end ? (size_t)(end - bytes) : len;

		buf_add(&reader->line, bytes, MIN(part, RESULT_LINE_MAX - reader->line.len));
		if (!end)
			return;
		if (reader->line.len)
			read_line(reader);
		buf_truncate(&reader->line, 0);
		bytes += part + 1;
		len -= part + 1;
	}
}

/* Tests of one name may end in any order, so their states are sorted. */
static void sort_twins(struct test_results *results, const struct test_result *first)
{
	static const enum test_state order[] = { TEST_PASSED, TEST_FAILED, TEST_SKIPPED };
	struct test_result like = *first;
	size_t counts[TEST_FAILED + 1] = { 0 };

	for (; like.twin <= first->last_twin->twin; like.twin++)
		counts[test_results_find(results, &like)->state]++;
	like.twin = 0;
	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		for (; counts[order[i]]--; like.twin++)
			test_results_find(results, &like)->state = order[i];
}

void result_reader_finish(struct result_reader *reader)
{
	result_reader_feed(reader, "\n", 1, reader->now);
	end_call(reader);
	buf_clear(&reader->line);
	FOR_EACH(each, reader->results) {
		const struct framework *framework = reader->calls->items[(*each)->call];

		if (framework->finish)
			framework->finish(reader, *each);
		if (!(*each)->twin && (*each)->last_twin != *each)
			sort_twins(reader->results, *each);
	}
}
