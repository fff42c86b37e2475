#include "frameworks/test-results.h"

#include <search.h>

#include "base/pack.h"
#include "base/text.h"

static int compare(const void *left, const void *right)
{
	const struct test_result *a = left, *b = right;

	if (a->call != b->call)
		return a->call < b->call ? -1 : 1;
	return strcmp(a->name, b->name) ?: (a->twin > b->twin) - (a->twin < b->twin);
}

static void free_result(void *data)
{
	struct test_result *result = data;

	free(result->unit);
	free(result->name);
	free(result->key);
	free(result->whole);
	free(result);
}

void test_results_clear(struct test_results *results)
{
	tdestroy(results->by_name, free_result);
	free(results->items);
	strv_clear(&results->last_lines);
	*results = (struct test_results){ 0 };
}

struct test_result *test_results_find(const struct test_results *results,
				      const struct test_result *like)
{
	struct test_result **found = tfind(like, &results->by_name, compare);

	return found ? *found : NULL;
}

static char *copy_text(struct test_results *results, const char *text)
{
	results->text_size += text ? strlen(text) : 0;
	return text ? xstrdup(text) : NULL;
}

struct test_result *test_results_add(struct test_results *results, const struct test_result *like)
{
	if (results->len == TEST_RESULTS_MAX || results->text_size > TEST_RESULTS_TEXT_MAX) {
		results->overflowed = true;
		return NULL;
	}

	struct test_result *result = xcalloc(1, sizeof(*result));

	*result = *like;
	result->unit = copy_text(results, like->unit);
	result->name = copy_text(results, like->name);
	result->key = copy_text(results, like->key);
	result->whole = copy_text(results, like->whole);
	result->twin = 0;

	struct test_result *first = test_results_find(results, result) ?: result;

	if (first != result)
		result->twin = first->last_twin->twin + 1;
	first->last_twin = result;
	xchecked(tsearch(result, &results->by_name, compare));
	return *LIST_ADD(results) = result;
}

enum test_state test_results_state(const struct test_results *results,
				   const struct test_result *like)
{
	const struct test_result *found = test_results_find(results, like);

	if (found)
		return found->state;
	found = test_results_find(results, &(struct test_result){ like->call, .name = like->unit });
	return found && found->state == TEST_SKIPPED ? TEST_SKIPPED : TEST_ABSENT;
}

bool test_is_unit(const struct test_result *result)
{
	return !result->key && streq(result->name, result->unit);
}

const char *test_state_name(enum test_state state)
{
	static const char *const names[] = {
		[TEST_ABSENT] = "absent",
		[TEST_SKIPPED] = "skipped",
		[TEST_PASSED] = "passed",
		[TEST_FAILED] = "failed",
	};

	return names[state];
}

void test_results_pack(const struct test_results *results, struct buf *out)
{
	pack_number(out, results->overflowed);
	pack_texts(out, &results->last_lines);
	pack_number(out, results->len);
	FOR_EACH(each, results) {
		const struct test_result *result = *each;

		pack_number(out, result->call);
		pack_text(out, result->unit);
		pack_text(out, result->name);
		pack_optional_text(out, result->key);
		pack_optional_text(out, result->whole);
		pack_number(out, result->state);
		pack_number(out, result->began);
		pack_number(out, result->ended);
	}
}

static void unpack_result(struct unpacker *in, struct test_results *results)
{
	struct test_result like = { .call = unpack_number(in, UINT16_MAX) };
	AUTO_FREE char *unit = like.unit = unpack_text(in);
	AUTO_FREE char *name = like.name = unpack_text(in);
	AUTO_FREE char *key = like.key = unpack_optional_text(in);
	AUTO_FREE char *whole = like.whole = unpack_optional_text(in);

	like.state = unpack_number(in, TEST_FAILED);
	like.began = unpack_number(in, UINT64_MAX);
	like.ended = unpack_number(in, UINT64_MAX);
	test_results_add(results, &like);
}

int test_results_unpack(struct test_results *results, const char *data, size_t len)
{
	struct unpacker in = { data, len };

	results->overflowed = unpack_number(&in, true);
	unpack_texts(&in, &results->last_lines);
	for (size_t count = unpack_number(&in, TEST_RESULTS_MAX); count && !in.failed; count--)
		unpack_result(&in, results);
	if (!in.failed && !in.left)
		return 0;
	test_results_clear(results);
	return -1;
}
