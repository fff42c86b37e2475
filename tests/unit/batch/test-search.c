/* The search of `belljar why`, against made-up commands whose needs are known. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "batch/search.h"

#define ROUNDS 1500
#define NODES_MAX 20000
#define WEAK NODES_MAX /* added to an id, for its weaker form */
#define HOLLOW (WEAK + NODES_MAX)

struct search_node {
	size_t whole, depth;
	size_t first_part, parts;
};

/* A host: `top` suspects, each a tree that is `depth` deep and `width` wide. */
struct world {
	unsigned int seed;
	size_t top, width, depth;
	struct search_node nodes[NODES_MAX];
	size_t len;

	struct ids needs;     /* it passes if it has them all, */
	struct ids otherwise; /* or all of these, unless there are none */
	size_t poison;	      /* but never with this one */
	size_t must_be_strong;
	unsigned int noise; /* the per cent of runs that give the opposite */

	size_t runs, stop_at;
};

static size_t pick(struct world *world, size_t count)
{
	return rand_r(&world->seed) % count;
}

static void split(void *data, size_t id, struct ids *parts)
{
	struct world *world = data;
	struct search_node *node = &world->nodes[id];

	if (!node->parts && node->depth < world->depth) {
		assert_true(world->len + world->width <= NODES_MAX);
		node->first_part = world->len;
		node->parts = world->width;
		for (size_t i = 0; i < node->parts; i++)
			world->nodes[world->len++] = (struct search_node){ id, node->depth + 1 };
	}
	for (size_t i = 0; i < node->parts; i++)
		ids_add(parts, node->first_part + i);
}

static size_t weaken(void *data, size_t id)
{
	(void)data;
	return id + WEAK;
}

static size_t hollow(void *data, size_t id)
{
	(void)data;
	return id + HOLLOW;
}

static bool grants(const struct world *world, const struct ids *set, size_t need)
{
	for (size_t id = need; id != ID_NONE; id = world->nodes[id].whole)
		FOR_EACH(item, set)
			if (*item == id || (*item == id + WEAK && need != world->must_be_strong))
				return true;
	return false;
}

static bool grants_all(const struct world *world, const struct ids *set, const struct ids *needs)
{
	FOR_EACH(need, needs)
		if (!grants(world, set, *need))
			return false;
	return true;
}

static bool truth(const struct world *world, const struct ids *set)
{
	return !grants(world, set, world->poison) &&
	       (grants_all(world, set, &world->needs) ||
		(world->otherwise.len && grants_all(world, set, &world->otherwise)));
}

static int run(void *data, const struct ids *sets, size_t count, bool *passed)
{
	struct world *world = data;

	if (world->runs >= world->stop_at)
		return -1;
	world->runs += count;
	for (size_t i = 0; i < count; i++)
		passed[i] = truth(world, &sets[i]) != (pick(world, 100) < world->noise);
	return 0;
}

static struct world *world_new(unsigned int seed, size_t top, size_t width, size_t depth)
{
	struct world *world = xcalloc(1, sizeof(*world));

	world->seed = seed;
	world->top = world->len = top;
	world->width = width;
	world->depth = depth;
	world->poison = world->must_be_strong = world->stop_at = ID_NONE;
	for (size_t id = 0; id < top; id++)
		world->nodes[id].whole = ID_NONE;
	return world;
}

static struct world *random_world(unsigned int seed)
{
	size_t top = 1 + rand_r(&seed) % 40, width = 1 + rand_r(&seed) % 6;

	return world_new(seed + 1, top, width, rand_r(&seed) % 4);
}

static void world_free(struct world **world)
{
	ids_clear(&(*world)->needs);
	ids_clear(&(*world)->otherwise);
	free(*world);
}

#define AUTO_WORLD AUTO(world_free)

/* A suspect at most @steps below the top. */
static size_t descend(struct world *world, size_t steps)
{
	size_t id = pick(world, world->top);

	for (size_t i = 0; i < steps && i < world->depth; i++) {
		AUTO_IDS struct ids parts = { 0 };

		split(world, id, &parts);
		id = world->nodes[id].first_part + pick(world, world->width);
	}
	return id;
}

static void add_needs(struct world *world, struct ids *needs)
{
	for (size_t count = 1 + pick(world, 5); count; count--)
		ids_add(needs, descend(world, pick(world, 6)));
}

/* Starts from all suspects, then from the even ones, then from the odd ones. */
static struct search_result search(struct world *world, size_t jobs, size_t max_trials)
{
	const struct search_hooks hooks = { run, split, hollow, weaken, world, jobs, max_trials };
	AUTO_ID_SETS struct id_sets starts = { xcalloc(3, sizeof(struct ids)), 3 };

	for (size_t id = 0; id < world->top; id++) {
		ids_add(&starts.items[0], id);
		ids_add(&starts.items[1 + id % 2], id);
	}

	struct search_result result = search_run(&hooks, starts.items, starts.len);

	assert_int_equal(result.trials, world->runs);
	assert_true(result.trials <= max_trials);
	return result;
}

static void check_answer(const struct world *world, struct search_result *result)
{
	assert_int_equal(result->end, SEARCH_FOUND);
	assert_true(truth(world, &result->best));
	FOR_EACH(id, &result->best) {
		AUTO_IDS struct ids without = ids_combine(&result->best, *id, NULL, 0);

		assert_false(truth(world, &without));
	}
	ids_clear(&result->best);
}

static void an_answer_passes_and_has_nothing_to_spare(void **state)
{
	(void)state;
	for (unsigned int seed = 0; seed < ROUNDS; seed++) {
		AUTO_WORLD struct world *world = random_world(seed);

		add_needs(world, &world->needs);
		if (seed % 3 == 0)
			add_needs(world, &world->otherwise);
		if (seed % 2 == 0)
			world->must_be_strong = world->needs.items[0];

		struct search_result result = search(world, 1 + pick(world, 5), 10000);

		check_answer(world, &result);
	}
}

/* Each shape has 200 suspects more than a home of 100,000 files needs. */
static void one_cause_is_found_exactly_in_forty_trials(void **state)
{
	static const size_t shapes[][3] = {
		{ 300, 1000, 1 }, { 1200, 100, 1 }, { 247, 47, 2 }, { 210, 10, 4 },
		{ 207, 5, 6 },	  { 206, 3, 9 },    { 202, 2, 16 },
	};

	(void)state;
	for (unsigned int seed = 0; seed < ROUNDS; seed++) {
		const size_t *shape = shapes[seed % ARRAY_SIZE(shapes)];
		AUTO_WORLD struct world *world = world_new(seed, shape[0], shape[1], shape[2]);
		size_t cause = descend(world, world->depth);

		ids_add(&world->needs, cause);

		struct search_result result = search(world, 1, 40);

		assert_true(ids_equal(&result.best, &(struct ids){ &(size_t){ cause + WEAK }, 1 }));
		check_answer(world, &result);
	}
}

static void many_jobs_do_not_use_up_the_trials(void **state)
{
	(void)state;
	for (unsigned int seed = 0; seed < 100; seed++) {
		AUTO_WORLD struct world *world = world_new(seed, 300, 100, 2);

		ids_add(&world->needs, descend(world, 2));
		ids_add(&world->needs, descend(world, 2));

		struct search_result result = search(world, 256, 200);

		check_answer(world, &result);
	}
}

static void a_folder_of_many_needs_is_taken_whole(void **state)
{
	AUTO_WORLD struct world *world = world_new(1, 8, 300, 1);

	(void)state;
	split(world, 5, &world->needs);

	struct search_result result = search(world, 1, 40);

	assert_true(ids_equal(&result.best, &(struct ids){ &(size_t){ 5 + WEAK }, 1 }));
	check_answer(world, &result);
}

static void a_harmful_suspect_does_not_hide_a_cause_of_the_other_kind(void **state)
{
	(void)state;
	for (unsigned int seed = 0; seed < 100; seed++) {
		AUTO_WORLD struct world *world = world_new(seed, 40, 0, 0);
		size_t cause = pick(world, 40);

		ids_add(&world->needs, cause);
		world->poison = (cause + 1 + 2 * pick(world, 20)) % 40;

		struct search_result result = search(world, 1, 40);

		check_answer(world, &result);
	}
}

static void no_need_and_no_cure_are_told_apart(void **state)
{
	AUTO_WORLD struct world *content = world_new(1, 10, 0, 0);
	AUTO_WORLD struct world *hopeless = world_new(1, 10, 0, 0);

	(void)state;
	assert_int_equal(search(content, 1, 40).end, SEARCH_PASSES);
	ids_add(&hopeless->needs, 3);
	hopeless->poison = 3;

	struct search_result result = search(hopeless, 1, 40);

	assert_int_equal(result.end, SEARCH_FAILS);
	assert_int_equal(result.best.len, 0);
}

static void a_search_that_is_cut_short_gives_a_set_that_passes(void **state)
{
	size_t cut_with_a_set = 0;

	(void)state;
	for (unsigned int seed = 0; seed < ROUNDS; seed++) {
		AUTO_WORLD struct world *world = random_world(seed);
		size_t limit = pick(world, 30);

		add_needs(world, &world->needs);
		if (seed % 2)
			world->stop_at = limit;

		struct search_result result = search(world, 1 + seed % 3, seed % 2 ? 1000 : limit);

		if (result.end != SEARCH_FOUND) {
			assert_int_equal(result.end, seed % 2 ? SEARCH_STOPPED : SEARCH_CAPPED);
			cut_with_a_set += result.best.len > 0;
		}
		assert_int_equal(truth(world, &result.best), result.trials > 3);
		ids_clear(&result.best);
	}
	assert_true(cut_with_a_set > ROUNDS / 2);
}

/* No number of runs rules out bad luck, but a made-up cause must be rare. */
static void a_flaky_command_is_seldom_given_a_cause(void **state)
{
	size_t ends[SEARCH_STOPPED + 1] = { 0 };

	(void)state;
	for (unsigned int seed = 0; seed < ROUNDS; seed++) {
		AUTO_WORLD struct world *world = random_world(seed);

		world->noise = 10 + seed % 81;

		struct search_result result = search(world, 1 + seed % 3, 200);

		ends[result.end]++;
		assert_true(result.end != SEARCH_FLIPS || !result.best.len);
		ids_clear(&result.best);
	}
	assert_true(ends[SEARCH_FLIPS] > ROUNDS / 2);
	assert_true(ends[SEARCH_FOUND] < ROUNDS / 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_answer_passes_and_has_nothing_to_spare),
		cmocka_unit_test(one_cause_is_found_exactly_in_forty_trials),
		cmocka_unit_test(many_jobs_do_not_use_up_the_trials),
		cmocka_unit_test(a_folder_of_many_needs_is_taken_whole),
		cmocka_unit_test(a_harmful_suspect_does_not_hide_a_cause_of_the_other_kind),
		cmocka_unit_test(no_need_and_no_cure_are_told_apart),
		cmocka_unit_test(a_search_that_is_cut_short_gives_a_set_that_passes),
		cmocka_unit_test(a_flaky_command_is_seldom_given_a_cause),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
