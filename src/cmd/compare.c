/* belljar compare: runs a suite outside and inside, and lists the tests whose results differ. */
#include <sys/wait.h>

#include "base/json.h"
#include "base/process.h"
#include "base/say.h"
#include "base/text.h"
#include "cmd/run.h"
#include "cmd/subcommand.h"
#include "cmd/trials/trials.h"
#include "report/report.h"

enum side {
	OUTSIDE,
	INSIDE,
	SIDES
};

struct disagreement {
	const struct test_result *test; /* from either side; NULL for the command as a whole */
	enum test_state states[SIDES];
	size_t order;
};

struct comparison {
	struct run run;
	struct trials trials;
	struct trial sides[SIDES];
	struct disagreement *items;
	size_t len;
	size_t tests;
};

static void comparison_clear(struct comparison *self)
{
	trial_clear(&self->sides[OUTSIDE]);
	trial_clear(&self->sides[INSIDE]);
	trials_close(&self->trials);
	run_clear(&self->run);
	free(self->items);
}

/*
 * The differences
 */

static void add(struct comparison *self, const struct test_result *test, enum test_state outside,
		enum test_state inside)
{
	const struct disagreement fresh = { test, { outside, inside }, self->len };

	*LIST_ADD(self) = fresh;
}

/* A unit's own entry says nothing new once one of its tests is listed. */
static void add_tests(struct comparison *self, bool units, struct test_results *listed)
{
	const struct test_results *outside = &self->sides[OUTSIDE].results;
	const struct test_results *inside = &self->sides[INSIDE].results;

	for (enum side side = OUTSIDE; side < SIDES; side++) {
		FOR_EACH(each, &self->sides[side].results) {
			const struct test_result *test = *each;
			const struct test_result unit = { test->call, test->unit, test->unit };
			enum test_state there = test_results_state(outside, test);
			enum test_state here = test_results_state(inside, test);

			if (test_is_unit(test) != units ||
			    (side == INSIDE && test_results_find(outside, test)))
				continue;
			self->tests += !units;
			if (there == here || (units && test_results_find(listed, &unit)))
				continue;
			add(self, test, there, here);
			if (!test_results_find(listed, &unit))
				test_results_add(listed, &unit);
		}
	}
}

/* An attempt is reported apart, so this is the command's own. */
static int status_of(const struct outcome *outcome)
{
	return outcome->timed_out ? EXIT_TIMEOUT : process_exit_code(outcome->status);
}

/* What could turn a run green comes first. */
static int rank(const struct disagreement *each)
{
	if (each->states[INSIDE] == TEST_SKIPPED && each->states[OUTSIDE] != TEST_ABSENT)
		return 0;
	if (each->states[INSIDE] == TEST_ABSENT)
		return 1;
	return each->states[INSIDE] == TEST_FAILED ? 2 : 3;
}

static int compare_ranks(const void *left, const void *right)
{
	const struct disagreement *a = left, *b = right;

	return rank(a) - rank(b) ?: (a->order > b->order) - (a->order < b->order);
}

static void find_differences(struct comparison *self)
{
	AUTO_TEST_RESULTS struct test_results listed = { 0 };
	int outside = status_of(&self->sides[OUTSIDE].outcome);
	int inside = status_of(&self->sides[INSIDE].outcome);

	add_tests(self, false, &listed);
	add_tests(self, true, &listed);
	if (!self->len && outside != inside)
		add(self, NULL, outside ? TEST_FAILED : TEST_PASSED,
		    inside ? TEST_FAILED : TEST_PASSED);
	if (self->len)
		qsort(self->items, self->len, sizeof(*self->items), compare_ranks);
}

/*
 * The report
 */

static char *name_of(const struct comparison *self, const struct test_result *test)
{
	if (!test)
		return self->run.stage ? xstrdup(self->run.stage)
				       : text_shell_line(&self->run.plan.argv);

	AUTO_FREE char *name = variables_mask(test->name);

	return test->twin ? xasprintf("%s (%zu)", name, test->twin + 1) : TAKE(name);
}

/* What selects the test, or NULL if it takes its whole unit to ask about it. */
static char *choose_key(const struct comparison *self, const struct disagreement *each)
{
	const struct test_result *test = each->test;
	const struct test_results *inside = &self->sides[INSIDE].results;
	const struct test_result unit = { test->call, test->unit, test->unit };
	const struct test_result whole = { test->call, test->unit, test->whole ?: test->name };
	AUTO_FREE char *masked = variables_mask(test->name);
	/* As by another test's crash. */
	bool is_cut_off = !test_results_state(inside, &whole) &&
			  test_results_state(inside, &unit) == TEST_FAILED;

	return is_cut_off || !streq(masked, test->name) ? NULL : test->key;
}

/* The command that runs only what differs. */
static char *command_for(const struct comparison *self, const struct disagreement *each)
{
	const struct test_result *test = each->test;
	AUTO_STRV struct strv argv = { 0 };
	char *unit = test ? test->unit : NULL,
	     *keys[] = { test ? choose_key(self, each) : NULL, NULL };
	const struct selection selection = {
		test ? test->call : 0,
		{ (char *[]){ unit, NULL }, unit && *unit },
		*keys,
		{ keys, *keys != NULL },
		&self->sides[each->states[OUTSIDE] ? OUTSIDE : INSIDE].results,
	};

	if (test)
		trials_spell(&self->trials, &selection, &argv);
	else
		strv_add_all(&argv, self->run.plan.argv.items);
	return text_shell_line(&argv);
}

static int print_json(const struct comparison *self)
{
	AUTO_JSON struct json json = { 0 };

	json_begin_object(&json, NULL);
	json_begin_array(&json, "differences");
	FOR_EACH(each, self) {
		AUTO_FREE char *name = name_of(self, each->test);

		json_begin_object(&json, NULL);
		json_string(&json, "test", name);
		json_string(&json, "outside", test_state_name(each->states[OUTSIDE]));
		json_string(&json, "inside", test_state_name(each->states[INSIDE]));
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
	buf_add_char(&json.out, '\n');
	return output_print(&json.out);
}

static int print_text(const struct comparison *self)
{
	AUTO_FREE char *why = options_respell(self->run.options, "why", self->run.stage);
	AUTO_BUF struct buf text = { 0 };

	FOR_EACH(each, self) {
		AUTO_FREE char *name = name_of(self, each->test);
		AUTO_FREE char *shown = text_printable(name);
		AUTO_FREE char *command = command_for(self, each);

		buf_printf(&text, "%s: %s outside, %s inside\n    %s -- %s\n", shown,
			   test_state_name(each->states[OUTSIDE]),
			   test_state_name(each->states[INSIDE]), why, command);
	}
	return output_print(&text);
}

static int print_differences(const struct comparison *self)
{
	return self->run.options->json ? print_json(self) : print_text(self);
}

static bool has_tests_or_skips(const struct test_results *results)
{
	FOR_EACH(each, results)
		if (!test_is_unit(*each) || (*each)->state == TEST_SKIPPED)
			return true;
	return false;
}

static void say_side(const struct comparison *self, enum side side)
{
	const struct trial *trial = &self->sides[side];
	const char *where = side == OUTSIDE ? "outside" : "inside";

	if (trial->outcome.timed_out)
		say("the run %s timed out; if it needs longer, raise --timeout", where);
	if (trial->outcome.exec_error.what)
		say_error(&trial->outcome.exec_error);
	if (has_tests_or_skips(&trial->results) || !trial->outcome.status ||
	    !trial->results.last_lines.len)
		return;
	say("the output %s ended with:", where);
	FOR_EACH(line, &trial->results.last_lines) {
		AUTO_FREE char *masked = variables_mask(*line);

		say("  %s", masked);
	}
}

static void sum_up(const struct comparison *self)
{
	int outside = status_of(&self->sides[OUTSIDE].outcome);
	int inside = status_of(&self->sides[INSIDE].outcome);
	AUTO_FREE char *known = frameworks_list();
	size_t skips = 0;

	FOR_EACH(each, self)
		skips += rank(each) == 0;
	if (!self->trials.calls.len)
		say("the command calls no test framework that belljar knows (%s)", known);
	else if (!self->tests)
		say("%s reported no test; if a script redirects its output, call it directly",
		    self->trials.calls.items[0]->name);
	if (!self->tests)
		say("so only the exit statuses are compared: %d outside, and %d inside", outside,
		    inside);
	else if (self->len && !self->items[0].test)
		say("no test differs, of %zu, but the exit status does: %d outside, and %d inside",
		    self->tests, outside, inside);
	else if (self->len)
		say("%zu difference%s in %zu test%s, with %zu new skip%s", self->len,
		    text_plural(self->len), self->tests, text_plural(self->tests), skips,
		    text_plural(skips));
	else if (!self->sides[OUTSIDE].outcome.timed_out)
		say("no difference in %zu test%s", self->tests, text_plural(self->tests));
}

/*
 * The runs
 */

static void describe_side(void *data, struct buf *line)
{
	const struct comparison *self = data;

	buf_add_text(line, self->trials.running->outside ? "running outside" : "running inside");
}

static int run_outside(struct comparison *self)
{
	trial_clear(&self->sides[OUTSIDE]);
	self->sides[OUTSIDE].outside = true;
	return trials_run(&self->trials, &self->sides[OUTSIDE], 1);
}

static int run_both(struct comparison *self)
{
	struct trials *trials = &self->trials;

	*trials = (struct trials){ &self->run.plan, 1, true, describe_side, self };
	if (trials_open(trials) < 0)
		return -1;
	say("first it runs outside the jar, with your network, files and variables");
	if (run_outside(self) < 0)
		return -1;
	if (trials_drop_kit(trials, &self->sides[OUTSIDE])) {
		say("that failed before any test, so it runs outside again, without belljar's reporter");
		if (run_outside(self) < 0)
			return -1;
	}
	say("now it runs inside the jar");
	return trials_run(trials, &self->sides[INSIDE], 1);
}

int cmd_compare(const struct options *options)
{
	AUTO(comparison_clear) struct comparison self = { RUN_INIT(options) };
	struct run *run = &self.run;

	if (run_configure_one(run, "compare") < 0 || run_plan(run, options->command.items) < 0)
		return say_error(&run->outcome.error);
	if (run_both(&self) < 0)
		return self.trials.interrupted ? trials_end_by_signal(&self.trials)
					       : say_error(&self.trials.error);
	find_differences(&self);
	say_side(&self, OUTSIDE);
	say_side(&self, INSIDE);
	report_attempts(&run->plan, &self.sides[INSIDE].outcome, false);
	if (self.tests && attempts_offend(&self.sides[INSIDE].outcome.attempts))
		say("`belljar --blame`, with the same command, finds the test behind each attempt");

	int status = print_differences(&self);

	sum_up(&self);
	return status ?: self.sides[OUTSIDE].outcome.timed_out ? EXIT_TIMEOUT : self.len > 0;
}
