#include "cmd/blame/blame.h"

#include <sys/param.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "batch/search.h"
#include "cmd/blame/inquiry.h"

/* A command that tries more hosts than this has one cause for most of them. */
#define TARGETS_MAX 1000
/* From here on the kernel hands ports out, so a test may use another each time. */
#define CHANCE_PORTS 32768

static int read_limit(const struct options *options, size_t *limit, struct error *error)
{
	*limit = TRIALS_DEFAULT;
	return options_read_max_trials(options, limit, error);
}

int blame_check(const struct options *options, struct error *error)
{
	if (options->max_trials && !options->blame) {
		error_set(error, 0, "--max-trials limits the search of --blame");
		return error_remedy(error, "add --blame, or leave it out");
	}
	if (options->blame && options->shell_on_failure) {
		error_set(error, 0, "--blame needs the jar gone, and --shell-on-failure keeps it");
		return error_remedy(error, "pass one or the other");
	}
	return read_limit(options, &(size_t){ 0 }, error);
}

/*
 * Targets
 */

static bool lacks_test(const struct attempt *attempt)
{
	return attempt_offends(attempt) && !attempt->test;
}

size_t inquiry_target(const struct inquiry *inquiry, const struct attempt *attempt)
{
	for (size_t i = 0; attempt_offends(attempt) && i < inquiry->targets.len; i++) {
		const struct attempt *like = inquiry->targets.items[i].like;

		if (streq(like->host, attempt->host) &&
		    (inquiry->by_host ||
		     (like->protocol == attempt->protocol &&
		      MIN(like->port, CHANCE_PORTS) == MIN(attempt->port, CHANCE_PORTS))))
			return i;
	}
	return ID_NONE;
}

static void find_targets(struct inquiry *inquiry, const struct attempts *attempts)
{
	FOR_EACH(attempt, attempts) {
		size_t target = inquiry_target(inquiry, attempt);

		if (!lacks_test(attempt))
			continue;
		if (target != ID_NONE)
			inquiry->targets.items[target].made += attempt->count;
		else if (inquiry->targets.len < TARGETS_MAX)
			*LIST_ADD(&inquiry->targets) =
				(struct blame_target){ attempt, attempt->count };
	}
}

static bool lacks_findings(const struct inquiry *inquiry)
{
	FOR_EACH(target, &inquiry->targets)
		if (!target->is_settled && (target->explained < target->made || target->inexact))
			return true;
	return false;
}

static int examine_calls(struct inquiry *inquiry)
{
	for (size_t call = 0; call < inquiry->trials.calls.len && lacks_findings(inquiry); call++)
		if (inquiry_examine(inquiry, call) < 0)
			return -1;
	return 0;
}

/* A build that is reused does not repeat its own attempts. */
static void search(struct inquiry *inquiry)
{
	struct stat st;

	if (examine_calls(inquiry) < 0 || !inquiry->products || fstat(inquiry->products, &st) < 0 ||
	    !st.st_size)
		return;
	FOR_EACH(target, &inquiry->targets)
		target->is_settled = target->repeated;
	inquiry->products = 0;
	examine_calls(inquiry);
}

/*
 * The findings, as entries of the run's list
 */

static struct attempt *add_entry(struct attempts *list, const struct attempt *like, uint64_t count)
{
	struct attempt *entry = LIST_ADD(list);

	attempt_copy(entry, like);
	entry->count = count;
	return entry;
}

/* The entry of the first run that @finding is a part of, and that has attempts left; or NULL. */
static struct attempt *find_entry(const struct inquiry *inquiry, const struct attempts *attempts,
				  const struct finding *finding)
{
	struct attempt *other = NULL;
	bool is_known = false;

	FOR_EACH(attempt, attempts) {
		if (inquiry_target(inquiry, attempt) != finding->target)
			continue;
		/* A plugin has named this test already. */
		if (attempt->test && finding->test && streq(attempt->test, finding->test))
			return NULL;

		const struct strv *programs = &attempt->programs;
		bool matches = programs->len &&
			       strv_has(&finding->programs, programs->items[programs->len - 1]);

		if (attempt->test || (!attempt->count && !matches))
			continue;
		if (matches && attempt->count)
			return attempt;
		is_known = is_known || matches;
		if (!matches && (!other || !programs->len))
			other = attempt;
	}
	return is_known && other && other->programs.len ? NULL : other;
}

/* Each finding gets one attempt before any gets more, so that the sum stays that of the run. */
static void deal_findings(const struct inquiry *inquiry, struct attempts *attempts,
			  struct attempts *named)
{
	size_t len = inquiry->findings.len;
	AUTO_FREE struct attempt **sources = xcalloc(len + 1, sizeof(void *));

	for (size_t i = 0, room = ATTEMPTS_MAX - attempts->len; i < len && room; i++) {
		sources[i] = find_entry(inquiry, attempts, &inquiry->findings.items[i]);
		if (sources[i]) {
			sources[i]->count--;
			room--;
		}
	}
	for (size_t i = 0; i < len; i++) {
		struct finding *finding = &inquiry->findings.items[i];

		if (!sources[i])
			continue;

		uint64_t more = MIN(finding->count - 1, sources[i]->count);
		struct attempt *entry = add_entry(named, sources[i], 1 + more);

		sources[i]->count -= more;
		strv_clear(&entry->candidates);
		entry->test = TAKE(finding->test);
		strv_add_all(&entry->candidates, finding->candidates.items);
		strv_add_all(&entry->repeat, finding->repeat.items);
	}
}

static enum blame_gap find_gap(const struct inquiry *inquiry, const struct attempt *attempt)
{
	size_t index = inquiry_target(inquiry, attempt);
	const struct blame_target *target =
		index == ID_NONE ? NULL : &inquiry->targets.items[index];

	if (inquiry->trials.interrupted || inquiry->trials.error.what)
		return GAP_STOPPED;
	if (inquiry->capped || !target)
		return GAP_CAPPED;
	if (target->repeated > target->explained && !target->inexact)
		return GAP_NO_SINGLE_TEST;
	if (target->explained)
		return GAP_FEWER;
	return inquiry->by_host ? GAP_NOT_WITHOUT_DOORS : GAP_NOT_REPEATED;
}

static void apply_findings(const struct inquiry *inquiry, struct attempts *attempts)
{
	AUTO_ATTEMPTS struct attempts list = *attempts;

	list.items = NULL;
	list.len = 0;
	deal_findings(inquiry, attempts, &list);
	FOR_EACH(attempt, attempts)
		if (attempt->count)
			add_entry(&list, attempt, attempt->count)->gap =
				lacks_test(attempt) ? find_gap(inquiry, attempt) : GAP_NONE;

	const struct attempts old = *attempts;

	*attempts = list;
	list = old;
}

/* pytest's plugin names a test by its node id, from the folder that pytest takes for its root. */
static void add_repeat(const struct trials *trials, struct attempt *attempt)
{
	const struct plan *plan = trials->plan;
	const char *colons = strstr(attempt->test, "::");
	AUTO_FREE char *file = xstrndup(attempt->test, colons ? colons - attempt->test : 0);
	AUTO_FREE char *key = path_type(plan->cwd, file)
				      ? xstrdup(attempt->test)
				      : xasprintf("%s/%s", plan->workspace, attempt->test);
	const struct selection selection = { .by_key = true,
					     .keys = { (char *[]){ key, NULL }, 1 } };

	if (trials->calls.len == 1 && trials->calls.items[0]->select == pytest_select &&
	    (path_type(plan->cwd, file) == S_IFREG || path_type(plan->workspace, file) == S_IFREG))
		trials_spell(trials, &selection, &attempt->repeat);
}

/*
 * All of it
 */

static void describe_search(void *data, struct buf *line)
{
	const struct inquiry *inquiry = data;
	AUTO_FREE char *unit = text_printable(inquiry->unit ?: "");

	buf_printf(line, "%zu named so far%s%s", inquiry->findings.len, *unit ? "; searching " : "",
		   unit);
}

static void inquiry_clear(struct inquiry *inquiry)
{
	FOR_EACH(finding, &inquiry->findings) {
		strv_clear(&finding->programs);
		free(finding->test);
		strv_clear(&finding->candidates);
		strv_clear(&finding->repeat);
	}
	free(inquiry->findings.items);
	free(inquiry->targets.items);
	trials_close(&inquiry->trials);
}

static void blame(struct run *run)
{
	const struct options *options = run->options;
	const struct settings *settings = &run->settings;
	struct outcome *outcome = &run->outcome;
	AUTO(inquiry_clear)
	struct inquiry inquiry = {
		{ &run->plan, 1, .describe = options->quiet ? NULL : describe_search, &inquiry },
		.by_host = settings->allow.len || settings->forward.len,
		.products = run->products,
	};
	struct trials *trials = &inquiry.trials;

	read_limit(options, &inquiry.max_trials, &trials->error);
	find_targets(&inquiry, &outcome->attempts);
	if (trials_open(trials) == 0 && inquiry.targets.len) {
		if (!options->quiet)
			say("running parts of the suite again, to find the test behind each attempt");
		search(&inquiry);
	}
	if (trials->error.what)
		say_error(&trials->error);
	FOR_EACH(attempt, &outcome->attempts)
		if (attempt->test && attempt_offends(attempt))
			add_repeat(trials, attempt);
	apply_findings(&inquiry, &outcome->attempts);
	outcome->repeat_start = options_respell(options, NULL, run->stage);
	outcome->interrupted = trials->interrupted;
}

static bool calls_framework(const struct plan *plan)
{
	struct test_calls calls = test_command_find(plan->argv.items, plan->cwd);

	free(calls.items);
	return calls.len;
}

void blame_attempts(struct run *run)
{
	struct outcome *outcome = &run->outcome;
	bool is_wanted = false;

	if (!attempts_offend(&outcome->attempts) || outcome->error.what || outcome->interrupted)
		return;
	FOR_EACH(attempt, &outcome->attempts)
		is_wanted = is_wanted || lacks_test(attempt);

	if (!run->options->blame) {
		outcome->offers_blame = is_wanted && !run->by_hand && calls_framework(&run->plan);
	} else if (calls_framework(&run->plan)) {
		blame(run);
	} else if (is_wanted) {
		AUTO_FREE char *known = frameworks_list();

		say("--blame cannot name tests: the command calls no framework that belljar knows (%s)",
		    known);
	}
}
