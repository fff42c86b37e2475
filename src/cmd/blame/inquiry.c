/*
 * From the command to a unit, a test and a subtest. The time of an attempt says which lead to try
 * first, and nothing more. A test is named once it has made the attempt alone, twice, where its
 * unit without any test has not.
 */
#include <sys/param.h>

#include "base/text.h"
#include "cmd/blame/leads.h"
#include "cmd/blame/sighting.h"

#define CANDIDATES_MAX 20

/* One search among the leads of a scope. */
struct lead_search {
	struct blame_scope *scope;
	struct leads leads;
	struct sighting best; /* of the smallest set that has made an attempt */
	size_t best_len;
};

static int examine_leads(struct blame_scope *scope);

static const struct framework *framework_of(const struct blame_scope *scope)
{
	return scope->inquiry->trials.calls.items[scope->call];
}

static void scope_clear(struct blame_scope *scope)
{
	free(scope->base);
	free(scope->explained);
}

/* @all is what the whole of the inner one has attempted. */
static struct blame_scope scope_within(struct blame_scope *outer, const uint64_t *all)
{
	struct blame_scope inner = *outer;

	inner.outer = outer;
	inner.all = all;
	inner.base = counts_beyond(outer->inquiry, outer->base, NULL);
	inner.explained = xcalloc(outer->inquiry->targets.len, sizeof(*inner.explained));
	return inner;
}

/* Only the kit's reporters tell a skip from a test that was not selected. */
static bool was_started(const struct blame_scope *scope, const struct test_result *test)
{
	return test->key && !test->whole && !scope->whole &&
	       (test->state != TEST_SKIPPED || !framework_of(scope)->read);
}

/*
 * What happens before the tests
 */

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
	return xasprintf("%s of %s%s", framework_of(scope)->before_tests, scope->unit,
			 scope->listing == scope->outer->listing ? ", or earlier set-up" : "");
}

/* Runs the scope without its leads. What it attempts then is no lead's, and becomes its base. */
static int explain_set_up(struct blame_scope *scope)
{
	AUTO_SIGHTING struct sighting hollow = { 0 }, again = { 0 };
	size_t targets = scope->inquiry->targets.len;

	if (sighting_make(&hollow, scope, NULL) < 0 || sighting_make(&again, scope, NULL) < 0)
		return -1;
	/* Something has overruled the selection, so no trial would prove anything. */
	FOR_EACH(each, &hollow.trial.results) {
		if (was_started(scope, *each)) {
			memcpy(scope->base, scope->all, targets * sizeof(*scope->base));
			return 0;
		}
	}
	for (size_t target = 0; target < targets; target++) {
		hollow.counts[target] = MAX(hollow.counts[target], again.counts[target]);
		if (framework_of(scope)->starts_for_each_test &&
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

/*
 * A lead that has made an attempt alone
 */

static int examine_unit(struct blame_scope *top, const char *unit, const struct sighting *listing)
{
	AUTO(scope_clear) struct blame_scope scope = scope_within(top, listing->counts);

	scope.unit = unit;
	scope.listing = listing;
	return explain_set_up(&scope) ?: examine_leads(&scope);
}

static bool has_run(const struct blame_scope *scope, const struct lead *lead,
		    const struct sighting *sighting)
{
	FOR_EACH(each, &sighting->trial.results)
		if (was_started(scope, *each) && streq((*each)->key, lead->key))
			return true;
	return false;
}

/* Takes from @own what tests that came along with the lead attempt. Else they are @candidates. */
static int discount_company(const struct blame_scope *scope, const struct lead *lead,
			    const struct sighting *alone, uint64_t *own, struct strv *candidates)
{
	AUTO_STRV struct strv names = { 0 }, keys = { 0 };
	AUTO_SIGHTING struct sighting company = { 0 };

	FOR_EACH(each, &alone->trial.results) {
		if (!was_started(scope, *each) || streq((*each)->name, lead->first->name) ||
		    names.len == CANDIDATES_MAX)
			continue;
		strv_add(&names, (*each)->name);
		strv_add(&keys, (*each)->key);
	}
	if (!names.len)
		return 0;
	if (!strv_has(&keys, lead->key) && sighting_make(&company, scope, &keys) < 0)
		return -1;
	if (!company.counts || has_run(scope, lead, &company)) {
		strv_add(candidates, lead->first->name);
		strv_add_all(candidates, names.items);
		return 0;
	}

	AUTO_FREE uint64_t *rest = counts_beyond(scope->inquiry, alone->counts, company.counts);

	for (size_t target = 0; target < scope->inquiry->targets.len; target++)
		own[target] = MIN(own[target], rest[target]);
	return 0;
}

/* A hook such as beforeAll runs for whichever test comes first, but once for all of them. */
static int explain_shared_set_up(struct lead_search *self, size_t id, uint64_t *own)
{
	struct blame_scope *scope = self->scope;
	AUTO_STRV struct strv others = { 0 }, all = { 0 };
	AUTO_SIGHTING struct sighting beside = { 0 }, together = { 0 };

	for (size_t near = id ? id - 1 : 0; near <= id + 1 && near < self->leads.len; near++) {
		const struct lead *lead = &self->leads.items[near];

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
	if (!counts_matter(scope, shared) || has_run(scope, &self->leads.items[id], &beside))
		return 0;
	if (sighting_make(&together, scope, &all) < 0)
		return -1;
	split_off_shared(scope, self->best.counts, beside.counts, together.counts, own, shared);

	AUTO_FREE uint64_t *common = counts_beyond(scope->inquiry, shared, NULL);

	scope_explain(scope, &self->best, shared, name, NULL);
	for (size_t target = 0; target < scope->inquiry->targets.len; target++)
		scope->inquiry->targets.items[target].inexact &= !common[target];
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
	if (!parts.len || !framework_of(outer)->no_subtest)
		return 0;
	scope.whole = lead->first;

	int result = explain_set_up(&scope) ?: examine_leads(&scope);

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
	    (counts_matter(scope, own) && explain_shared_set_up(self, id, own) < 0) ||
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
	size_t width = !scope->unit && framework_of(scope)->one_unit_at_a_time ? 1 : SIZE_MAX;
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

/* Runs the command with none of its calls of a framework. */
static int explain_other_steps(struct blame_scope *top)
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
	if (counts_matter(&top, top.all) && explain_other_steps(&top) < 0)
		return -1;
	return counts_matter(&top, top.all) ? examine_leads(&top) : 0;
}
