/*
 * From the command to a unit, a test and a subtest. The time of an attempt says which lead to try
 * first, and nothing more. A test is named once it has made the attempt alone, twice, where its
 * unit without any test has not.
 */
#include <sys/param.h>

#include "base/text.h"
#include "cmd/blame/before-tests.h"

#define CANDIDATES_MAX 20

/* One search among the leads of a scope. */
struct lead_search {
	struct blame_scope *scope;
	struct leads leads;
	struct sighting best; /* of the smallest set that has made an attempt */
	size_t best_len;
};

static int examine_leads(struct blame_scope *scope);

/*
 * A lead that has made an attempt alone
 */

static int examine_unit(struct blame_scope *top, const char *unit, const struct sighting *listing)
{
	AUTO(scope_clear) struct blame_scope scope = scope_within(top, listing->counts);

	scope.unit = unit;
	scope.listing = listing;
	return before_tests_explain(&scope) ?: examine_leads(&scope);
}

/* Takes from @own what tests that came along with the lead attempt. Else they are @candidates. */
static int discount_company(const struct blame_scope *scope, const struct lead *lead,
			    const struct sighting *alone, uint64_t *own, struct strv *candidates)
{
	AUTO_STRV struct strv names = { 0 }, keys = { 0 };
	AUTO_SIGHTING struct sighting company = { 0 };

	FOR_EACH(each, &alone->trial.results) {
		if (!scope_has_started(scope, *each) || streq((*each)->name, lead->first->name) ||
		    names.len == CANDIDATES_MAX)
			continue;
		strv_add(&names, (*each)->name);
		strv_add(&keys, (*each)->key);
	}
	if (!names.len)
		return 0;
	if (!strv_has(&keys, lead->key) && sighting_make(&company, scope, &keys) < 0)
		return -1;
	if (!company.counts || sighting_has_run(scope, lead, &company)) {
		strv_add(candidates, lead->first->name);
		strv_add_all(candidates, names.items);
		return 0;
	}

	AUTO_FREE uint64_t *rest = counts_beyond(scope->inquiry, alone->counts, company.counts);

	for (size_t target = 0; target < scope->inquiry->targets.len; target++)
		own[target] = MIN(own[target], rest[target]);
	return 0;
}

/* What no subtest repeats is still the test's. */
static int examine_subtests(struct blame_scope *outer, const struct lead *lead,
			    const struct sighting *alone, uint64_t *own)
{
	AUTO(scope_clear) struct blame_scope scope = scope_within(outer, alone->counts);
	struct leads parts =
		leads_of_tests(&outer->listing->trial.results, outer->unit, lead->first->name);
	AUTO_FREE uint64_t *before = counts_beyond(outer->inquiry, outer->explained, NULL);

	free(parts.items);
	if (!parts.len || !scope_framework(outer)->no_subtest)
		return 0;
	scope.whole = lead->first;

	int result = before_tests_explain(&scope) ?: examine_leads(&scope);

	for (size_t target = 0; target < outer->inquiry->targets.len; target++)
		if (outer->explained[target] > before[target])
			own[target] = 0;
	return result;
}

static int examine_test(struct lead_search *self, size_t id)
{
	struct blame_scope *scope = self->scope;
	const struct lead *lead = &self->leads.items[id];
	struct sighting *alone = &self->best;
	AUTO_SIGHTING struct sighting again = { 0 };
	AUTO_STRV struct strv candidates = { 0 };

	if (sighting_make(&again, scope, &alone->keys) < 0)
		return -1;
	for (size_t target = 0; target < scope->inquiry->targets.len; target++)
		alone->counts[target] = MIN(alone->counts[target], again.counts[target]);

	AUTO_FREE uint64_t *own = counts_beyond(scope->inquiry, alone->counts, scope->base);

	if (discount_company(scope, lead, alone, own, &candidates) < 0 ||
	    (counts_matter(scope, own) &&
	     before_tests_explain_hook(scope, &self->leads, id, alone, own) < 0) ||
	    (counts_matter(scope, own) && examine_subtests(scope, lead, alone, own) < 0))
		return -1;
	for (size_t target = 0; target < scope->inquiry->targets.len; target++)
		scope->inquiry->targets.items[target].inexact |=
			own[target] > 1 && scope_is_open(scope, target);
	scope_explain(scope, alone, own, candidates.len ? NULL : lead->first->name, &candidates);
	return 0;
}

/* They make the attempt only together. */
static void explain_group(struct lead_search *self, const struct ids *group)
{
	struct blame_scope *scope = self->scope;
	AUTO_FREE uint64_t *own = counts_beyond(scope->inquiry, self->best.counts, scope->base);
	AUTO_STRV struct strv names = { 0 };

	FOR_EACH(id, group)
		strv_add(&names, scope->unit ? self->leads.items[*id].first->name
					     : self->leads.items[*id].key);
	scope_explain(scope, &self->best, own, NULL, &names);
}

/*
 * The search
 */

static int try_set(struct lead_search *self, const struct ids *set, bool *attempts)
{
	AUTO_SIGHTING struct sighting sighting = { 0 };
	AUTO_STRV struct strv keys = { 0 };

	FOR_EACH(id, set)
		strv_add(&keys, self->leads.items[*id].key);
	if (sighting_make(&sighting, self->scope, &keys) < 0)
		return -1;

	AUTO_FREE uint64_t *own =
		counts_beyond(self->scope->inquiry, sighting.counts, self->scope->base);

	*attempts = counts_matter(self->scope, own);
	FOR_EACH(id, set)
		self->leads.items[*id].is_clean |= !*attempts;
	if (*attempts && set->len <= self->best_len) {
		sighting_clear(&self->best);
		self->best = sighting;
		self->best_len = set->len;
		sighting = (struct sighting){ 0 };
	}
	return 0;
}

/* To the search, a set "passes" if it makes an attempt. The empty one has given the base. */
static int try_sets(void *data, const struct ids *sets, size_t count, bool *passed)
{
	for (size_t i = 0; i < count; i++)
		if (sets[i].len && try_set(data, &sets[i], &passed[i]) < 0)
			return -1;
	return 0;
}

/* The time of an attempt that no lead which is done was running at; else of the first, or 0. */
static uint64_t choose_time(const struct lead_search *self)
{
	const struct blame_scope *scope = self->scope;
	uint64_t best = 0, farthest = 0;

	FOR_EACH(attempt, &scope->listing->trial.outcome.attempts) {
		size_t target = inquiry_target(scope->inquiry, attempt);

		if (target == ID_NONE || !scope_is_open(scope, target))
			continue;
		FOR_EACH(time, &attempt->times) {
			uint64_t distance = UINT64_MAX;

			if (scope->whole &&
			    (*time < scope->whole->began || *time > scope->whole->ended))
				continue;
			FOR_EACH(lead, &self->leads)
				if (lead->is_done)
					distance = MIN(distance, lead_distance(lead, *time));
			if (!best || distance > farthest) {
				best = *time;
				farthest = distance;
			}
		}
	}
	return best;
}

static bool lacks_attempts(const struct blame_scope *scope)
{
	for (size_t target = 0; target < scope->inquiry->targets.len; target++)
		if (scope_is_open(scope, target) && !scope->inquiry->targets.items[target].inexact)
			return true;
	return false;
}

/* Returns whether it has found any lead, or -1. */
static int examine_next(struct lead_search *self)
{
	struct blame_scope *scope = self->scope;
	const struct search_hooks hooks = { try_sets, .data = self, 1, SIZE_MAX,
					    .runs_once = true };
	size_t width = !scope->unit && scope_framework(scope)->one_unit_at_a_time ? 1 : SIZE_MAX;
	AUTO_ID_SETS struct id_sets starts = { 0 };

	leads_make_starts(&self->leads, choose_time(self), width, lacks_attempts(scope), &starts);
	self->best_len = SIZE_MAX;

	struct search_result result = search_run(&hooks, starts.items, starts.len);
	AUTO_IDS struct ids found = result.best;

	if (result.end != SEARCH_FOUND)
		return result.end == SEARCH_STOPPED ? -1 : false;
	FOR_EACH(id, &found)
		self->leads.items[*id].is_done = true;
	if (found.len > 1) {
		explain_group(self, &found);
		return true;
	}
	if (scope->unit)
		return examine_test(self, *found.items) ?: true;
	return examine_unit(scope, self->leads.items[*found.items].key, &self->best) ?: true;
}

static int examine_leads(struct blame_scope *scope)
{
	const struct test_results *results = &scope->listing->trial.results;
	struct lead_search self = {
		scope,
		scope->unit ? leads_of_tests(results, scope->unit,
					     scope->whole ? scope->whole->name : NULL)
			    : leads_of_units(results, scope->call),
	};
	int found = true;

	if (!scope->unit && self.leads.len <= 1)
		found = examine_unit(scope, self.leads.len ? self.leads.items->key : "",
				     scope->listing);
	while (found > 0 && counts_matter(scope, scope->all))
		found = examine_next(&self);
	sighting_clear(&self.best);
	free(self.leads.items);
	return MIN(found, 0);
}

int inquiry_examine(struct inquiry *inquiry, size_t call)
{
	AUTO_SIGHTING struct sighting listing = { 0 };
	AUTO(scope_clear) struct blame_scope top = { inquiry, .call = call };

	if (sighting_make(&listing, &top, NULL) < 0)
		return -1;
	top.listing = &listing;
	top.all = listing.counts;
	top.base = xcalloc(inquiry->targets.len, sizeof(*top.base));
	top.explained = xcalloc(inquiry->targets.len, sizeof(*top.explained));

	/* Without the first run's build, only what did not repeat with it is looked for. */
	for (size_t target = 0; target < inquiry->targets.len; target++) {
		struct blame_target *sought = &inquiry->targets.items[target];

		if (sought->is_settled)
			listing.counts[target] = 0;
		sought->repeated += listing.counts[target];
	}
	if (counts_matter(&top, top.all) && before_tests_explain_steps(&top) < 0)
		return -1;
	return counts_matter(&top, top.all) ? examine_leads(&top) : 0;
}
