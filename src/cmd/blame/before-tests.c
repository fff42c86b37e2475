#include "cmd/blame/before-tests.h"

#include <sys/param.h>

#include "base/text.h"

/* Moves those of @own to @shared that @one and @other each attempt, but @both only once. */
static void split_off_shared(const struct blame_scope *scope, const uint64_t *one,
			     const uint64_t *other, const uint64_t *both, uint64_t *own,
			     uint64_t *shared)
{
	for (size_t target = 0; target < scope->inquiry->targets.len; target++) {
		uint64_t apart = one[target] + other[target],
			 together = both[target] + scope->base[target];

		shared[target] = other[target] > scope->base[target] && apart > together
					 ? MIN(own[target], apart - together)
					 : 0;
		own[target] -= shared[target];
	}
}

/* If another unit without its tests makes the attempt too, it may belong to neither. */
static int explain_common_set_up(struct blame_scope *scope, const struct sighting *hollow,
				 uint64_t *own)
{
	struct blame_scope *top = scope->outer;
	struct leads units = leads_of_units(&top->listing->trial.results, top->call);
	AUTO_FREE struct lead *all = units.items;
	AUTO_FREE uint64_t *shared = counts_beyond(top->inquiry, own, own);
	AUTO_SIGHTING struct sighting other = { 0 }, every = { 0 };
	static const struct sighting nothing_built;
	struct blame_scope beside = { top->inquiry, top, top->call, "", NULL, &nothing_built };

	if (units.len < 2)
		return 0;
	if (sighting_make(&every, &beside, NULL) < 0)
		return -1;
	beside.unit = all[streq(all->key, scope->unit)].key;
	if (sighting_make(&other, &beside, NULL) < 0)
		return -1;
	split_off_shared(top, hollow->counts, other.counts, every.counts, own, shared);

	AUTO_FREE uint64_t *common = counts_beyond(top->inquiry, shared, NULL);

	scope_explain(scope, hollow, shared, "set-up shared by all tests", NULL);
	/* Every later trial has them too. */
	for (size_t target = 0; target < top->inquiry->targets.len; target++) {
		common[target] -= shared[target];
		top->base[target] += common[target];
		top->explained[target] -= common[target];
	}
	return 0;
}

static char *name_set_up(const struct blame_scope *scope)
{
	if (scope->whole)
		return xstrdup(scope->whole->name);
	if (!*scope->unit)
		return xstrdup("set-up, outside any test");
	/* With no other unit to compare it to, that cannot be told from what comes before. */
	return xasprintf("%s of %s%s", scope_framework(scope)->before_tests, scope->unit,
			 scope->listing == scope->outer->listing ? ", or earlier set-up" : "");
}

int before_tests_explain(struct blame_scope *scope)
{
	AUTO_SIGHTING struct sighting hollow = { 0 }, again = { 0 };
	size_t targets = scope->inquiry->targets.len;

	if (sighting_make(&hollow, scope, NULL) < 0 || sighting_make(&again, scope, NULL) < 0)
		return -1;
	/* Something has overruled the selection, so no trial would prove anything. */
	FOR_EACH(each, &hollow.trial.results) {
		if (scope_has_started(scope, *each)) {
			memcpy(scope->base, scope->all, targets * sizeof(*scope->base));
			return 0;
		}
	}
	for (size_t target = 0; target < targets; target++) {
		hollow.counts[target] = MAX(hollow.counts[target], again.counts[target]);
		if (scope_framework(scope)->starts_for_each_test &&
		    hollow.counts[target] > scope->base[target])
			hollow.counts[target] = scope->all[target];
	}

	AUTO_FREE uint64_t *own = counts_beyond(scope->inquiry, hollow.counts, scope->base);
	AUTO_FREE char *name = name_set_up(scope);

	if (!scope->whole && counts_matter(scope, own) &&
	    explain_common_set_up(scope, &hollow, own) < 0)
		return -1;
	scope_explain(scope, &hollow, own, name, NULL);
	for (size_t target = 0; target < targets; target++) {
		scope->base[target] = MAX(scope->base[target], hollow.counts[target]);
		scope->explained[target] = 0;
	}
	return 0;
}

int before_tests_explain_hook(struct blame_scope *scope, const struct leads *leads, size_t id,
			      const struct sighting *alone, uint64_t *own)
{
	AUTO_STRV struct strv others = { 0 }, all = { 0 };
	AUTO_SIGHTING struct sighting beside = { 0 }, together = { 0 };

	for (size_t near = id ? id - 1 : 0; near <= id + 1 && near < leads->len; near++) {
		const struct lead *lead = &leads->items[near];

		if (near != id && (lead->is_clean || lead->is_done))
			continue;
		strv_add(&all, lead->key);
		if (near != id)
			strv_add(&others, lead->key);
	}
	if (!others.len)
		return 0;
	if (sighting_make(&beside, scope, &others) < 0)
		return -1;

	AUTO_FREE uint64_t *shared = counts_beyond(scope->inquiry, beside.counts, scope->base);
	AUTO_FREE char *name = scope->whole ? xstrdup(scope->whole->name)
					    : xasprintf("set-up shared by tests%s%s",
							*scope->unit ? " of " : "", scope->unit);

	/* It is no hook if the others have brought the test itself along. */
	if (!counts_matter(scope, shared) || sighting_has_run(scope, &leads->items[id], &beside))
		return 0;
	if (sighting_make(&together, scope, &all) < 0)
		return -1;
	split_off_shared(scope, alone->counts, beside.counts, together.counts, own, shared);

	AUTO_FREE uint64_t *common = counts_beyond(scope->inquiry, shared, NULL);

	scope_explain(scope, alone, shared, name, NULL);
	for (size_t target = 0; target < scope->inquiry->targets.len; target++)
		scope->inquiry->targets.items[target].inexact &= !common[target];
	return 0;
}

int before_tests_explain_steps(struct blame_scope *top)
{
	AUTO_SIGHTING struct sighting rest = { 0 };
	size_t call = top->call;

	top->call = ID_NONE;

	int result = sighting_make(&rest, top, NULL);
	AUTO_FREE uint64_t *own = counts_beyond(top->inquiry, rest.counts, NULL);

	/* The search of the first call has had the same. */
	if (call == 0)
		scope_explain(top, &rest, own, "a step of the command other than the tests", NULL);
	top->call = call;
	for (size_t target = 0; target < top->inquiry->targets.len; target++) {
		top->base[target] = rest.counts[target];
		top->explained[target] = 0;
	}
	return result;
}
