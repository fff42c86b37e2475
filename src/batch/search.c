/*
 * The suspects stand in a row. With all of them the command passes and with none it fails, so
 * bisection finds the shortest head of the row that passes, and the last of that head is needed.
 * If it has parts, they take its place and the bisection goes on among them. What is needed joins
 * every later trial, and the rest of the head is searched again: so causes that only work together
 * are found one by one, each in about log2(n) trials.
 */
#include "batch/search.h"

#include <sys/param.h>

/* How often a result must repeat before it is believed. */
#define RUNS_OF_NONE 3
#define RUNS_OF_ANSWER 3
#define RUNS_OF_FAILURE 2

/* Wide rounds save time but cost trials, so each leaves enough for this many more. */
#define ROUNDS_TO_SPARE 16

struct search_node {
	size_t whole;  /* what it is a part of, or ID_NONE */
	bool is_first; /* of the parts of that */
	bool asked;    /* for its parts */
	bool has_parts;
};

struct tried_set {
	struct ids set; /* sorted */
	bool passed;
	size_t runs;
};

struct search {
	const struct search_hooks *hooks;
	struct search_result result;
	struct ids needed, row;
	struct {
		struct search_node *items;
		size_t len;
	} nodes;
	struct {
		struct tried_set *items;
		size_t len;
	} tried;
};

void ids_clear(struct ids *ids)
{
	free(ids->items);
	*ids = (struct ids){ 0 };
}

void id_sets_clear(struct id_sets *sets)
{
	FOR_EACH(set, sets)
		ids_clear(set);
	free(sets->items);
	*sets = (struct id_sets){ 0 };
}

void ids_add(struct ids *ids, size_t id)
{
	*LIST_ADD(ids) = id;
}

bool ids_equal(const struct ids *a, const struct ids *b)
{
	for (size_t i = 0; i < a->len && i < b->len; i++)
		if (a->items[i] != b->items[i])
			return false;
	return a->len == b->len;
}

static int compare(const void *left, const void *right)
{
	const size_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

struct ids ids_sorted(const struct ids *ids)
{
	return ids_combine(ids, ID_NONE, NULL, 0);
}

struct ids ids_combine(const struct ids *ids, size_t except, const struct ids *more, size_t count)
{
	struct ids set = { 0 };

	FOR_EACH(id, ids)
		if (*id != except)
			ids_add(&set, *id);
	for (size_t i = 0; i < count; i++)
		ids_add(&set, more->items[i]);
	if (set.len)
		qsort(set.items, set.len, sizeof(*set.items), compare);
	return set;
}

/*
 * Trials. What returns an int gives -1 once the search has ended.
 */

static int end(struct search *search, enum search_end how)
{
	search->result.end = how;
	return -1;
}

static struct tried_set *recall(struct search *search, const struct ids *set)
{
	FOR_EACH(known, &search->tried)
		if (ids_equal(&known->set, set))
			return known;

	struct tried_set *fresh = LIST_ADD(&search->tried);

	fresh->set = ids_sorted(set);
	return fresh;
}

static int run(struct search *search, const struct id_sets *batch)
{
	const struct search_hooks *hooks = search->hooks;

	if (!batch->len)
		return 0;
	if (batch->len > hooks->max_trials - search->result.trials)
		return end(search, SEARCH_CAPPED);

	AUTO_FREE bool *passed = xcalloc(batch->len, sizeof(*passed));

	if (hooks->run(hooks->data, batch->items, batch->len, passed) < 0)
		return end(search, SEARCH_STOPPED);
	search->result.trials += batch->len;
	for (size_t i = 0; i < batch->len; i++) {
		struct tried_set *known = recall(search, &batch->items[i]);

		if (known->runs++ && known->passed != passed[i])
			return end(search, SEARCH_FLIPS);
		known->passed = passed[i];
	}
	return 0;
}

/* Adds @set to @batch as often as it takes to have run @times. */
static void want(struct search *search, struct id_sets *batch, const struct ids *set, size_t times)
{
	if (search->hooks->runs_once)
		times = 1;
	for (size_t runs = recall(search, set)->runs; runs < times; runs++)
		*LIST_ADD(batch) = ids_sorted(set);
}

/* Whether the sorted @set passes, once it has run @times. */
static int passes(struct search *search, const struct ids *set, size_t times)
{
	AUTO_ID_SETS struct id_sets batch = { 0 };

	want(search, &batch, set, times);
	if (run(search, &batch) < 0)
		return -1;
	return recall(search, set)->passed;
}

/* Likewise, and if it does, it is the best so far. */
static int try_as_best(struct search *search, const struct ids *set)
{
	int passed = passes(search, set, 1);

	if (passed > 0) {
		ids_clear(&search->result.best);
		search->result.best = ids_sorted(set);
	}
	return passed;
}

/* What is needed, with the first @len of the row. */
static struct ids head(const struct search *search, size_t len)
{
	return ids_combine(&search->needed, ID_NONE, &search->row, len);
}

static int head_passes(struct search *search, size_t len)
{
	AUTO_IDS struct ids set = head(search, len);

	return try_as_best(search, &set);
}

/*
 * Wholes and parts
 */

static struct search_node *node_of(struct search *search, size_t id)
{
	while (search->nodes.len <= id)
		LIST_ADD(&search->nodes)->whole = ID_NONE;
	return &search->nodes.items[id];
}

static bool lies_in(struct search *search, size_t id, size_t whole)
{
	while (id != whole && id != ID_NONE)
		id = node_of(search, id)->whole;
	return id == whole;
}

static size_t count_in(struct search *search, const struct ids *ids, size_t whole)
{
	size_t count = 0;

	FOR_EACH(id, ids)
		count += lies_in(search, *id, whole);
	return count;
}

static void drop_all_in(struct search *search, struct ids *ids, size_t whole)
{
	size_t kept = 0;

	FOR_EACH(id, ids)
		if (!lies_in(search, *id, whole))
			ids->items[kept++] = *id;
	ids->len = kept;
}

/* Puts the parts of the last in the row in its place. Returns whether it has any. */
static bool split_last(struct search *search)
{
	size_t id = search->row.items[search->row.len - 1];
	AUTO_IDS struct ids parts = { 0 };

	if (!search->hooks->split || node_of(search, id)->asked)
		return false;
	search->hooks->split(search->hooks->data, id, &parts);
	node_of(search, id)->asked = true;
	node_of(search, id)->has_parts = parts.len;
	search->row.len -= parts.len > 0;
	FOR_EACH(part, &parts) {
		node_of(search, *part)->whole = id;
		node_of(search, *part)->is_first = part == parts.items;
		ids_add(&search->row, *part);
	}
	return parts.len;
}

static void need_whole(struct search *search, size_t whole)
{
	drop_all_in(search, &search->needed, whole);
	drop_all_in(search, &search->row, whole);
	ids_add(&search->needed, whole);
}

/* Nobody wants a package listed file by file, and each file would cost a bisection. */
static bool is_better_whole(struct search *search, size_t whole)
{
	size_t count = count_in(search, &search->needed, whole);

	FOR_EACH(id, &search->needed) {
		const struct search_node *node = node_of(search, *id);

		if (count > 1 && node->whole == whole && !node->has_parts)
			return true;
	}
	return count > SEARCH_PARTS_MAX;
}

/*
 * The steps
 */

static size_t round_width(const struct search *search)
{
	size_t left = search->hooks->max_trials - search->result.trials;

	return MAX(1, MIN(search->hooks->jobs, left / ROUNDS_TO_SPARE));
}

/* Cuts the row to its shortest head that passes. The head of @fails suspects is known to fail. */
static int bisect(struct search *search, size_t fails)
{
	while (search->row.len - fails > 1) {
		const size_t from = fails, span = search->row.len - fails;
		const size_t shares = MIN(round_width(search) + 1, span);
		AUTO_ID_SETS struct id_sets batch = { 0 };
		int passed = false;

		for (size_t i = 1; i < shares; i++) {
			AUTO_IDS struct ids set = head(search, from + span * i / shares);

			want(search, &batch, &set, 1);
		}
		if (run(search, &batch) < 0)
			return -1;
		for (size_t i = 1; i < shares && !passed; i++) {
			size_t len = from + span * i / shares;

			passed = head_passes(search, len);
			*(passed ? &search->row.len : &fails) = len;
		}
	}
	return 0;
}

/* Whether it passes with @stand_in in the place of all that lies in @whole. */
static int passes_with(struct search *search, size_t whole, size_t stand_in)
{
	AUTO_IDS struct ids rest = head(search, search->row.len);

	drop_all_in(search, &rest, whole);

	AUTO_IDS struct ids set = ids_combine(&rest, ID_NONE, &(struct ids){ &stand_in, 1 }, 1);

	return passes(search, &set, 1);
}

/* Takes each whole around @id where that is better, unless it holds something that does harm. */
static int merge_around(struct search *search, size_t id)
{
	const struct search_hooks *hooks = search->hooks;
	/* Where a folder only has to exist, the bisection blames whatever comes first in it. */
	int by_chance = true;

	for (size_t whole; (whole = node_of(search, id)->whole) != ID_NONE; id = whole) {
		if (by_chance && node_of(search, id)->is_first)
			by_chance = passes_with(search, whole, hooks->hollow(hooks->data, whole));
		else
			by_chance = false;
		if (by_chance < 0)
			return -1;
		if (!by_chance && !is_better_whole(search, whole))
			continue;

		int passed = passes_with(search, whole, whole);

		if (passed <= 0)
			return passed;
		need_whole(search, whole);
	}
	return 0;
}

/* Moves one suspect from the row to those that are needed. Both together pass before and after. */
static int find_one(struct search *search)
{
	size_t fails = 0;

	do {
		if (bisect(search, fails) < 0)
			return -1;
		fails = search->row.len - 1;
	} while (split_last(search));

	size_t id = search->row.items[--search->row.len];
	int passed;

	ids_add(&search->needed, id);
	passed = head_passes(search, 0);
	if (passed < 0)
		return -1;
	if (passed)
		search->row.len = 0;

	/* That all the parts do as well as their whole was taken on trust. */
	while (!(passed = head_passes(search, search->row.len))) {
		id = node_of(search, id)->whole;
		if (id == ID_NONE)
			return end(search, SEARCH_FLIPS);
		need_whole(search, id);
	}
	return passed < 0 ? -1 : merge_around(search, id);
}

static int narrow(struct search *search)
{
	int passed;

	while (!(passed = head_passes(search, 0)))
		if (find_one(search) < 0)
			return -1;
	return passed;
}

static int weaken(struct search *search)
{
	const struct search_hooks *hooks = search->hooks;
	AUTO_IDS struct ids strong = ids_sorted(&search->result.best);

	FOR_EACH(id, &strong) {
		size_t weak = hooks->weaken(hooks->data, *id);
		AUTO_IDS struct ids set =
			ids_combine(&search->result.best, *id, &(struct ids){ &weak, 1 }, 1);

		if (try_as_best(search, &set) < 0)
			return -1;
	}
	return 0;
}

/* Runs the answer again, and the answer without each one. Returns whether one could go. */
static int confirm(struct search *search)
{
	AUTO_IDS struct ids answer = ids_sorted(&search->result.best);
	AUTO_ID_SETS struct id_sets batch = { 0 };
	AUTO_ID_SETS struct id_sets smaller = { 0 };
	int passed = false;

	want(search, &batch, &answer, RUNS_OF_ANSWER);
	FOR_EACH(id, &answer)
		*LIST_ADD(&smaller) = ids_combine(&answer, *id, NULL, 0);
	/* The first runs are long ago, and the host may have changed: one is always fresh. */
	FOR_EACH(set, &smaller)
		want(search, &batch, set, MAX(recall(search, set)->runs + 1, RUNS_OF_FAILURE));
	if (run(search, &batch) < 0)
		return -1;
	for (size_t i = 0; i < smaller.len && !passed; i++)
		passed = try_as_best(search, &smaller.items[i]);
	return passed;
}

static int choose_start(struct search *search, const struct ids *starts, size_t count)
{
	const struct ids none = { 0 };
	int passed = passes(search, &none, RUNS_OF_NONE);

	if (passed)
		return passed < 0 ? -1 : end(search, SEARCH_PASSES);
	for (size_t i = 0; i < count && !passed; i++) {
		search->row.len = 0;
		FOR_EACH(id, &starts[i])
			ids_add(&search->row, *id);
		passed = head_passes(search, search->row.len);
	}
	if (passed)
		return passed;

	AUTO_IDS struct ids widest = ids_sorted(count ? starts : &none);

	return passes(search, &widest, RUNS_OF_FAILURE) < 0 ? -1 : end(search, SEARCH_FAILS);
}

struct search_result search_run(const struct search_hooks *hooks, const struct ids *starts,
				size_t count)
{
	struct search search = { .hooks = hooks, .result.end = SEARCH_FOUND };

	if (choose_start(&search, starts, count) >= 0 && narrow(&search) >= 0 &&
	    (!hooks->weaken || weaken(&search) >= 0))
		while (confirm(&search) > 0)
			;
	if (search.result.end == SEARCH_FLIPS)
		ids_clear(&search.result.best);

	FOR_EACH(known, &search.tried)
		ids_clear(&known->set);
	free(search.tried.items);
	free(search.nodes.items);
	ids_clear(&search.needed);
	ids_clear(&search.row);
	return search.result;
}
