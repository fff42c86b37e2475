#include "cmd/why/goal.h"

size_t tests_count(const struct test_results *results, enum test_state state)
{
	size_t count = 0;

	FOR_EACH(each, results)
		count += !test_is_unit(*each) && (!state || (*each)->state == state);
	return count;
}

/* One test alone may fail the command all the same, as by a threshold of coverage. */
static bool mends_failures(const struct test_results *normal, const struct trial *trial)
{
	FOR_EACH(each, &trial->results)
		if ((*each)->state == TEST_FAILED)
			return false;
	FOR_EACH(each, normal)
		if ((*each)->state == TEST_FAILED && !test_results_state(&trial->results, *each))
			return false;
	return trial->outcome.verdict == VERDICT_FAILED;
}

static bool has_more(const struct goal *goal, const struct trial *trial)
{
	return tests_count(&trial->results, TEST_ABSENT) >
	       tests_count(&goal->normal->results, TEST_ABSENT);
}

/* A made-up answer of the tracer may itself break a test, but hardly makes one skip. */
static bool differs(const struct test_result *test, const struct trial *trial)
{
	enum test_state state = test_results_state(&trial->results, test);

	if (!state || state == test->state || test_is_unit(test))
		return false;
	return !trial->undone || state == TEST_SKIPPED || test->state == TEST_SKIPPED;
}

/* A skip that the jar has caused comes before any other change. */
static void choose_changes(struct goal *goal, const struct trial *trial)
{
	goal->has_more = has_more(goal, trial);
	FOR_EACH(each, &goal->normal->results)
		if ((*each)->state == TEST_SKIPPED && differs(*each, trial))
			test_results_add(&goal->changed, *each);
	if (goal->has_more || goal->changed.len)
		return;
	FOR_EACH(each, &goal->normal->results)
		if (differs(*each, trial))
			test_results_add(&goal->changed, *each);
}

static bool has_changes(struct goal *goal, const struct trial *trial)
{
	if (!goal->has_more && !goal->changed.len)
		choose_changes(goal, trial);
	if (goal->has_more && !has_more(goal, trial))
		return false;

	/* Twins are numbered anew in that list, so each is looked at where it came from. */
	size_t changed = 0;

	FOR_EACH(each, &goal->normal->results) {
		const struct test_result first = { (*each)->call, .name = (*each)->name };

		changed += test_results_find(&goal->changed, &first) && differs(*each, trial);
	}
	return changed >= goal->changed.len && (changed || goal->has_more);
}

bool goal_is_met(struct goal *goal, const struct trial *trial)
{
	const struct trial *normal = goal->normal;

	if (!normal)
		return trial->outcome.verdict == VERDICT_PASSED;
	if (normal->outcome.verdict != VERDICT_PASSED && trial->outcome.verdict == VERDICT_PASSED)
		return true;
	if (tests_count(&normal->results, TEST_FAILED))
		return mends_failures(&normal->results, trial);
	return !attempts_offend(&normal->outcome.attempts) && has_changes(goal, trial);
}
