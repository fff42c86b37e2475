#include "batch/id-sets.h"

#include <string.h>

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
	return a->len == b->len &&
	       (!a->len || memcmp(a->items, b->items, a->len * sizeof(*a->items)) == 0);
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
