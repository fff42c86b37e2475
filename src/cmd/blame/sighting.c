#include "cmd/blame/sighting.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

void sighting_clear(struct sighting *sighting)
{
	trial_clear(&sighting->trial);
	strv_clear(&sighting->units);
	strv_clear(&sighting->keys);
	free(sighting->counts);
	if (sighting->products)
		close(sighting->products);
	*sighting = (struct sighting){ 0 };
}

static struct selection selection_of(const struct sighting *sighting,
				     const struct blame_scope *scope)
{
	const struct blame_scope *top = scope;

	while (top->outer)
		top = top->outer;
	return (struct selection){
		scope->call,
		sighting->units,
		sighting->by_key,
		sighting->keys,
		top->listing ? &top->listing->trial.results : NULL,
		scope->listing && scope->unit && scope->listing->products,
	};
}

static void choose(struct sighting *sighting, const struct blame_scope *scope,
		   const struct strv *keys)
{
	sighting->by_key = scope->unit;
	if (scope->unit && *scope->unit)
		strv_add(&sighting->units, scope->unit);
	if (keys)
		strv_add_all(scope->unit ? &sighting->keys : &sighting->units, keys->items);
	else if (scope->whole)
		strv_printf(&sighting->keys, "%s%s", scope->whole->key,
			    scope_framework(scope)->no_subtest);
}

int sighting_make(struct sighting *sighting, const struct blame_scope *scope,
		  const struct strv *keys)
{
	struct inquiry *inquiry = scope->inquiry;
	struct trial *trial = &sighting->trial;

	sighting->counts = xcalloc(inquiry->targets.len, sizeof(*sighting->counts));
	inquiry->capped = inquiry->trials.runs >= inquiry->max_trials;
	if (inquiry->capped)
		return -1;
	choose(sighting, scope, keys);

	bool is_listing = !scope->unit && sighting->units.len <= 1 && scope->call != ID_NONE;

	if (inquiry->products && is_listing) {
		int fd = file_open_temporary();

		sighting->products = MAX(fd, 0);
	}

	const struct selection selection = selection_of(sighting, scope);

	inquiry->unit = scope->unit;
	trial->selection = &selection;
	trial->times_attempts = is_listing;
	trial->products = (struct products){
		{ inquiry->products, scope->unit ? scope->listing->products : 0 },
		sighting->products,
	};

	int result = trials_run(&inquiry->trials, trial, 1);

	trial->selection = NULL;
	FOR_EACH(attempt, &trial->outcome.attempts) {
		size_t target = inquiry_target(inquiry, attempt);

		if (target != ID_NONE)
			sighting->counts[target] += attempt->count;
	}
	return result;
}

bool scope_is_open(const struct blame_scope *scope, size_t target)
{
	const struct blame_target *sought = &scope->inquiry->targets.items[target];

	if (sought->inexact)
		return scope->all[target] > scope->base[target];
	return sought->explained < sought->made &&
	       scope->all[target] > scope->base[target] + scope->explained[target];
}

static struct strv list_programs(const struct inquiry *inquiry, const struct sighting *sighting,
				 size_t target)
{
	struct strv programs = { 0 };

	FOR_EACH(attempt, &sighting->trial.outcome.attempts)
		if (attempt->programs.len && inquiry_target(inquiry, attempt) == target)
			strv_add(&programs, attempt->programs.items[attempt->programs.len - 1]);
	return programs;
}

void scope_explain(struct blame_scope *scope, const struct sighting *sighting, uint64_t *counts,
		   const char *test, const struct strv *candidates)
{
	struct inquiry *inquiry = scope->inquiry;
	const struct selection selection = selection_of(sighting, scope);

	for (size_t target = 0; target < inquiry->targets.len; target++) {
		if (!counts[target] || !scope_is_open(scope, target))
			continue;

		struct finding *finding = LIST_ADD(&inquiry->findings);

		*finding = (struct finding){ target, counts[target],
					     list_programs(inquiry, sighting, target),
					     test ? xstrdup(test) : NULL };
		if (candidates)
			strv_add_all(&finding->candidates, candidates->items);
		trials_spell(&inquiry->trials, &selection, &finding->repeat);

		inquiry->targets.items[target].explained += counts[target];
		for (struct blame_scope *each = scope; each; each = each->outer)
			each->explained[target] += counts[target];
		counts[target] = 0;
	}
}

uint64_t *counts_beyond(const struct inquiry *inquiry, const uint64_t *counts, const uint64_t *base)
{
	uint64_t *more = xcalloc(inquiry->targets.len, sizeof(*more));

	for (size_t target = 0; target < inquiry->targets.len; target++)
		more[target] = counts[target] - (base ? MIN(base[target], counts[target]) : 0);
	return more;
}

bool counts_matter(const struct blame_scope *scope, const uint64_t *counts)
{
	for (size_t target = 0; target < scope->inquiry->targets.len; target++)
		if (counts[target] && scope_is_open(scope, target))
			return true;
	return false;
}

const struct framework *scope_framework(const struct blame_scope *scope)
{
	return scope->inquiry->trials.calls.items[scope->call];
}

void scope_clear(struct blame_scope *scope)
{
	free(scope->base);
	free(scope->explained);
}

struct blame_scope scope_within(struct blame_scope *outer, const uint64_t *all)
{
	struct blame_scope inner = *outer;

	inner.outer = outer;
	inner.all = all;
	inner.base = counts_beyond(outer->inquiry, outer->base, NULL);
	inner.explained = xcalloc(outer->inquiry->targets.len, sizeof(*inner.explained));
	return inner;
}

/* Only the kit's reporters tell a skip from a test that was not selected. */
bool scope_has_started(const struct blame_scope *scope, const struct test_result *test)
{
	return test->key && !test->whole && !scope->whole &&
	       (test->state != TEST_SKIPPED || !scope_framework(scope)->read);
}

bool sighting_has_run(const struct blame_scope *scope, const struct lead *lead,
		      const struct sighting *sighting)
{
	FOR_EACH(each, &sighting->trial.results)
		if (scope_has_started(scope, *each) && streq((*each)->key, lead->key))
			return true;
	return false;
}
