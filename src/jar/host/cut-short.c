#include "jar/host/cut-short.h"

/* Neither a signal nor the timeout ended the wait, but a limit of our own. */
static void fail(const struct cut_short *cut, struct outcome *outcome)
{
	AUTO_ERROR struct error error = { 0 };

	if (cut->work == WORK_PIPED)
		error_set(
			&error, 0,
			"a helper had not worked off the command's output %d seconds after its end",
			REAPER_PIPED_SECONDS);
	else
		error_set(
			&error, 0,
			"what the command sent through a door is lost: its receiver took nothing for %d seconds",
			TRAFFIC_STALL_SECONDS);
	error_remedy(&error, "to wait longer, set a limit for the whole run: --timeout 10m");
	outcome_fail(outcome, &error);
}

void cut_short_account(const struct cut_short *cut, const struct settings *settings,
		       struct outcome *outcome)
{
	bool counts_as_leak = settings->fail_on & FAIL_ON_LEAK;
	bool loses = cut->output || outcome->traffic.cut;

	if (cut->work > (counts_as_leak && !cut->output ? WORK_OUTPUT : WORK_ASIDE))
		notices_add(&outcome->notices, (struct notice){ NOTICE_STILL_WORKING });
	if (cut->output)
		notices_add(&outcome->notices, (struct notice){ NOTICE_OUTPUT_LOST });
	/* A command that has failed keeps its status. */
	if (!outcome->ended || outcome->status != 0 || outcome->timed_out)
		return;
	if (outcome->interrupted) {
		if (loses || cut->work > WORK_ASIDE)
			outcome->ended = false;
	} else if (cut->late) {
		outcome->timed_out =
			loses || cut->work > (counts_as_leak ? WORK_OUTPUT : WORK_ASIDE);
	} else if (loses || (cut->work == WORK_PIPED && !counts_as_leak)) {
		fail(cut, outcome);
	}
}
