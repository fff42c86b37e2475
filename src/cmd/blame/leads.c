#include "cmd/blame/leads.h"

#include <sys/param.h>

#include "base/text.h"

/* The kernel takes 128 KiB for one argument, and quotes may be doubled on the way. */
#define KEYS_SIZE_MAX (40U << 10)
#define GROWTH 4
/* A result is read after its test has ended, so one that came earlier is less likely. */
#define EARLY_WEIGHT 8

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int by_order(const void *left, const void *right)
{
	const struct lead *a = left, *b = right;

	return ORDER(a->order, b->order);
}

static int by_key(const void *left, const void *right)
{
	const struct lead *a = left, *b = right;

	return strcmp(a->key, b->key) ?: by_order(a, b);
}

static void add(struct leads *leads, const struct test_result *result, const char *key)
{
	const struct lead lead = { result, key, leads->len, result->began, result->ended };

	*LIST_ADD(leads) = lead;
}

static struct leads merge(struct leads all)
{
	struct leads merged = { all.items };

	if (!all.len)
		return all;
	qsort(all.items, all.len, sizeof(*all.items), by_key);
	FOR_EACH(lead, &all) {
		if (!merged.len || !streq(merged.items[merged.len - 1].key, lead->key))
			merged.items[merged.len++] = *lead;

		struct lead *last = &merged.items[merged.len - 1];

		last->began = MIN(last->began, lead->began);
		last->ended = MAX(last->ended, lead->ended);
	}
	qsort(merged.items, merged.len, sizeof(*merged.items), by_order);
	return merged;
}

struct leads leads_of_units(const struct test_results *results, size_t call)
{
	struct leads leads = { 0 };

	FOR_EACH(each, results)
		if ((*each)->call == call)
			add(&leads, *each, (*each)->unit);
	return merge(leads);
}

struct leads leads_of_tests(const struct test_results *results, const char *unit, const char *whole)
{
	struct leads leads = { 0 };

	FOR_EACH(each, results)
		if ((*each)->key && streq((*each)->unit, unit) &&
		    streq((*each)->whole ?: "", whole ?: ""))
			add(&leads, *each, (*each)->key);
	return merge(leads);
}

uint64_t lead_distance(const struct lead *lead, uint64_t time)
{
	if (time < lead->began)
		return lead->began - time;
	return time > lead->ended
		       ? MIN(time - lead->ended, UINT64_MAX / EARLY_WEIGHT) * EARLY_WEIGHT
		       : 0;
}

struct ranked_lead {
	size_t id;
	uint64_t distance;
};

static int by_distance(const void *left, const void *right)
{
	const struct ranked_lead *a = left, *b = right;

	return ORDER(a->distance, b->distance) ?: ORDER(a->id, b->id);
}

static struct ids rank(const struct leads *leads, uint64_t time)
{
	AUTO_FREE struct ranked_lead *all = xcalloc(leads->len + 1, sizeof(*all));
	struct ids ids = { 0 };

	for (size_t id = 0; id < leads->len; id++)
		all[id] = (struct ranked_lead){ id, lead_distance(&leads->items[id], time) };
	qsort(all, leads->len, sizeof(*all), by_distance);
	for (size_t i = 0; i < leads->len; i++)
		if (!leads->items[all[i].id].is_done)
			ids_add(&ids, all[i].id);
	return ids;
}

void leads_make_starts(const struct leads *leads, uint64_t time, size_t width, bool together,
		       struct id_sets *starts)
{
	struct ids all = rank(leads, time), *start = NULL;
	size_t room = 0, size = 0, whole_size = 0;

	FOR_EACH(id, &all) {
		size_t len = strlen(leads->items[*id].key) + 1;

		whole_size += len;
		if (leads->items[*id].is_clean)
			continue;
		if (!start || start->len == room || size + len > KEYS_SIZE_MAX) {
			room = MIN(start ? GROWTH * start->len : 1, width);
			start = LIST_ADD(starts);
			size = 0;
		}
		ids_add(start, *id);
		size += len;
	}
	if (together && all.len > 1 && all.len <= width && whole_size <= KEYS_SIZE_MAX)
		*LIST_ADD(starts) = all;
	else
		ids_clear(&all);
}
