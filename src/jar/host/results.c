#include "jar/host/results.h"

#include "base/process.h"
#include "base/say.h"
#include "jar/host/set-aside.h"
#include "plan/secrets/credentials.h"
#include "report/hints.h"
#include "report/remedy.h"

void results_collect(const struct plan *plan, struct trees *trees, const struct git_locks *locks,
		     const struct cut_short *cut, bool started, struct outcome *outcome)
{
	int code = outcome->ended ? process_exit_code(outcome->status) : 0;

	git_locks_stop(locks);
	if (outcome->error.what)
		remedy_add(&outcome->error, outcome->step);
	cut_short_account(cut, plan->settings, outcome);
	if (started) {
		trees_harvest(trees, plan->asked.list_changes, plan->asked.by_hand, outcome);
		set_aside_new_commands(plan, outcome);
	}
	if (code && trees->len)
		hints_add_full_tmpfs(trees->items, outcome);
	if (code == EXIT_CANNOT_EXECUTE || code == EXIT_NOT_FOUND)
		hints_explain_exec(plan, outcome);
	outcome_judge(outcome, plan->settings);
	if (outcome->exit_code)
		traffic_explain_failures(&outcome->traffic, &outcome->hints);
	if (outcome->verdict == VERDICT_FAILED) {
		git_locks_add_hint(locks, plan, &outcome->hints);
		credentials_add_hint(plan, &outcome->hints);
	}
}

void results_after_shell(const struct plan *plan, struct trees *trees)
{
	AUTO_FREE char *discarded = trees_describe_later_changes(trees);

	if (discarded)
		say("%s", discarded);
	set_aside_and_say(plan);
}
