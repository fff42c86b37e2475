/* belljar why: finds by trials what a failing command needs from the host. */
#include "cmd/why/why.h"

#include "base/say.h"
#include "base/text.h"
#include "cmd/run.h"
#include "cmd/subcommand.h"

/* A path that is shown may lead the command to ask for the next. */
#define LOOKS_MAX 6

/*
 * Trials
 */

static void add_suspect(const struct suspect *suspect, struct trial *trial)
{
	struct borrowed *borrowed = &trial->borrowed;

	switch (suspect->kind) {
	case SUSPECT_DEVIATION:
		trial->traced = true;
		trial->undone |= 1U << suspect->deviation;
		break;
	case SUSPECT_VARIABLE:
		strv_add(&trial->env, suspect->text);
		break;
	case SUSPECT_COPY:
		trial->copies = true;
		break;
	case SUSPECT_FOLDER:
		strv_add(&borrowed->folders, suspect->text);
		break;
	case SUSPECT_WRITE:
		strv_add(suspect->in_place ? &borrowed->read_only : &borrowed->writable,
			 suspect->text);
		break;
	case SUSPECT_READ:
		strv_add(&borrowed->read_only, suspect->text);
		break;
	}
}

static void prepare_trial(struct why *why, const struct ids *set, struct trial *trial)
{
	FOR_EACH(id, set)
		add_suspect(&why->suspects.items[*id], trial);
	why->trying = set->len;
}

static void move_trial(struct trial *to, struct trial *from)
{
	trial_clear(to);
	*to = *from;
	*from = (struct trial){ 0 };
}

static bool judge_trial(struct why *why, const struct ids *set, struct trial *trial)
{
	struct trial *first = set->len ? &why->open : &why->normal;

	if (why->sought)
		return need_is_among(why->sought, &trial->clues);

	bool is_met = goal_is_met(&why->goal, trial);

	if (is_met || !first->outcome.wall_time)
		move_trial(is_met ? &why->best : first, trial);
	return is_met;
}

static int run_trials(void *data, const struct ids *sets, size_t count, bool *passed)
{
	struct why *why = data;
	AUTO_FREE struct trial *trials = xcalloc(count, sizeof(*trials));
	AUTO_IDS struct ids due = { 0 };

	for (size_t i = 0; i < count; i++) {
		if (!sets[i].len && why->knows_normal)
			continue;
		trials[due.len].traced = why->sought;
		prepare_trial(why, &sets[i], &trials[due.len]);
		ids_add(&due, i);
	}

	int result = due.len ? trials_run(&why->trials, trials, due.len) : 0;

	for (size_t i = 0; i < due.len; i++) {
		if (result == 0)
			passed[due.items[i]] = judge_trial(why, &sets[due.items[i]], &trials[i]);
		trial_clear(&trials[i]);
	}
	return result;
}

static void describe_progress(void *data, struct buf *line)
{
	const struct why *why = data;

	buf_printf(line, "trying %zu setting%s (Ctrl-C: the best so far)", why->trying,
		   text_plural(why->trying));
}

/*
 * Searches
 */

static void split(void *data, size_t id, struct ids *parts)
{
	hidden_split(&((struct why *)data)->suspects, id, parts);
}

static size_t hollow(void *data, size_t id)
{
	struct suspects *suspects = &((struct why *)data)->suspects;

	return suspects_add(suspects, SUSPECT_FOLDER, suspects->items[id].text);
}

static size_t weaken(void *data, size_t id)
{
	struct suspects *suspects = &((struct why *)data)->suspects;
	const struct suspect *suspect = &suspects->items[id];

	return suspect->kind == SUSPECT_WRITE ? suspects_add(suspects, SUSPECT_READ, suspect->text)
					      : id;
}

static struct search_result search(struct why *why, const struct ids *starts, size_t count)
{
	const struct search_hooks hooks = { run_trials,
					    split,
					    hollow,
					    weaken,
					    why,
					    why->trials.jobs,
					    why->max_trials - why->trials.runs };

	return search_run(&hooks, starts, count);
}

/* Returns whether the traced run has met the goal, or -1 if there was none. */
static int look_at(struct why *why, const struct ids *set, bool is_ordinary)
{
	AUTO_TRIAL struct trial trial = { .traced = true };

	prepare_trial(why, set, &trial);
	if (why->trials.runs >= why->max_trials || trials_run(&why->trials, &trial, 1) < 0)
		return -1;
	evidence_add(&why->evidence, &why->suspects, &trial.clues, is_ordinary);
	return goal_is_met(&why->goal, &trial);
}

/* What was asked for comes first, as the search prefers that. */
static struct ids with_asked(const struct evidence *evidence, const struct ids *more)
{
	struct ids set = ids_sorted(&evidence->paths);

	FOR_EACH(id, &evidence->folders)
		ids_add(&set, *id);
	FOR_EACH(id, more)
		ids_add(&set, *id);
	return set;
}

/* Traces the normal jar and the most open one, each with all that was asked for so far. */
static int look(struct why *why, const struct ids *all)
{
	const struct evidence *evidence = &why->evidence;
	int is_met = false;

	for (size_t round = 0, known = SIZE_MAX;
	     !is_met && round < LOOKS_MAX && known != evidence->paths.len; round++) {
		AUTO_IDS struct ids narrow = with_asked(evidence, &(struct ids){ 0 });
		AUTO_IDS struct ids wide = with_asked(evidence, all);

		known = evidence->paths.len;
		is_met = look_at(why, &narrow, !round) ?: look_at(why, &wide, false);
		/* Then being traced is all that has helped. */
		if (is_met > 0 && !round)
			why->result.end = SEARCH_FLIPS;
	}
	return is_met < 0 || why->result.end == SEARCH_FLIPS ? -1 : 0;
}

/* Another user may do harm, so that comes last. */
static void add_deviations(struct why *why, const struct ids *wide, struct id_sets *starts)
{
	AUTO_IDS struct ids undone = { 0 };
	unsigned int met = why->evidence.met;

	for (enum deviation each = 0; each < DEVIATIONS_UNDONE; each++) {
		if (!(met & 1U << each))
			continue;
		if (each == DEVIATION_USER && undone.len)
			*LIST_ADD(starts) = ids_sorted(&undone);
		ids_add(&undone, suspects_add(&why->suspects, SUSPECT_DEVIATION, ""));
		why->suspects.items[why->suspects.len - 1].deviation = each;
	}
	if (!undone.len)
		return;
	*LIST_ADD(starts) = ids_sorted(&undone);
	*LIST_ADD(starts) = ids_combine(wide, ID_NONE, &undone, undone.len);
}

static void search_evidence(struct why *why, const struct ids *all)
{
	AUTO_ID_SETS struct id_sets starts = { 0 };
	AUTO_IDS struct ids wide = with_asked(&why->evidence, all);

	if (why->evidence.paths.len) {
		*LIST_ADD(&starts) = ids_sorted(&why->evidence.paths);
		*LIST_ADD(&starts) = with_asked(&why->evidence, &(struct ids){ 0 });
		*LIST_ADD(&starts) = with_asked(&why->evidence, all);
	}
	add_deviations(why, &wide, &starts);
	if (starts.len)
		why->result = search(why, starts.items, starts.len);
}

/* A server that only the open jar asks for is half of the answer, and its address the rest. */
static void search_way(struct why *why, const struct ids *all)
{
	AUTO_IDS struct ids wide = with_asked(&why->evidence, all);

	FOR_EACH(need, &why->evidence)
		if (need_is_service(need) && need->is_ordinary)
			return;
	FOR_EACH(need, &why->evidence)
		if (need_is_service(need) && !why->sought)
			why->sought = need;
	if (!why->sought)
		return;

	struct search_result result = search(why, &wide, 1);

	why->way = result.best;
	if (result.end != SEARCH_FOUND)
		ids_clear(&why->way);
}

static void search_all(struct why *why, const struct id_sets *starts)
{
	const struct trial *normal = why->goal.normal;
	bool is_clean = normal && normal->outcome.verdict == VERDICT_PASSED &&
			!tests_count(&normal->results, TEST_SKIPPED);

	/* The other starts are for a suspect that does harm, which is all there could be to see. */
	why->result = search(why, starts->items, is_clean ? 1 : starts->len);
	why->knows_normal = true;
	if (normal && why->result.end == SEARCH_PASSES)
		why->result.end = SEARCH_FLIPS;
	if (why->result.end == SEARCH_FAILS && !why->normal.outcome.exec_error.what &&
	    look(why, starts->items) == 0)
		search_evidence(why, starts->items);
	if (why->result.end == SEARCH_FAILS && !is_clean && !why->trials.interrupted &&
	    !why->trials.error.what)
		search_way(why, starts->items);

	/* A test that is no longer skipped may need more. */
	if (why->result.end == SEARCH_FOUND && tests_count(&why->best.results, TEST_FAILED)) {
		evidence_clear(&why->evidence);
		look_at(why, &why->result.best, true);
	}
	if (why->result.end == SEARCH_FAILS && (why->trials.interrupted || why->trials.error.what))
		why->result.end = SEARCH_STOPPED;
}

static int investigate(struct why *why)
{
	AUTO_ID_SETS struct id_sets starts = { 0 };

	suspects_gather(&why->suspects, why->trials.plan, &starts);
	if (trials_open(&why->trials) < 0)
		return -1;
	answer_announce(why);
	why->result.end = SEARCH_STOPPED;
	if (!why->trials.kit || trials_run(&why->trials, &why->normal, 1) == 0) {
		if (trials_drop_kit(&why->trials, &why->normal))
			trial_clear(&why->normal);
		why->goal.normal = why->trials.kit ? &why->normal : NULL;
		search_all(why, &starts);
	}
	return why->trials.error.what ? -1 : 0;
}

/* Plans the normal jar, as the trials will have it. */
static int make_plan(struct run *run, struct why *why)
{
	const struct options *options = run->options;
	struct settings *settings = &run->settings;
	struct error *error = &run->outcome.error;

	if (options_read_jobs(options, &why->trials.jobs, error) < 0 ||
	    options_read_max_trials(options, &why->max_trials, error) < 0 ||
	    run_configure_one(run, "why") < 0)
		return -1;
	why->stage = run->stage;
	why->doors_shut = settings->allow.len || settings->forward.len;
	values_clear(&settings->allow);
	values_clear(&settings->forward);
	values_clear(&settings->publish);
	return run_plan(run, options->command.items);
}

static void why_clear(struct why *why)
{
	suspects_clear(&why->suspects);
	trials_close(&why->trials);
	test_results_clear(&why->goal.changed);
	trial_clear(&why->normal);
	trial_clear(&why->open);
	trial_clear(&why->best);
	evidence_clear(&why->evidence);
	ids_clear(&why->result.best);
	ids_clear(&why->way);
}

int cmd_why(const struct options *options)
{
	AUTO_RUN struct run run = RUN_INIT(options);
	AUTO(why_clear)
	struct why why = {
		.trials = { &run.plan, 1, .describe = describe_progress, &why },
		.max_trials = TRIALS_DEFAULT,
	};

	if (make_plan(&run, &why) < 0)
		return say_error(&run.outcome.error);

	int result = investigate(&why);
	bool is_explained = (result == 0 || why.result.best.len) && answer_say(&why);

	if (result < 0)
		return say_error(&why.trials.error);
	return why.trials.interrupted ? trials_end_by_signal(&why.trials) : !is_explained;
}
