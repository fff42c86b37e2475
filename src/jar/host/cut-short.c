#include "jar/host/cut-short.h"

static void explain(const struct cut_short *cut, struct outcome *outcome)
{
	if (cut->work > WORK_ASIDE)
		strv_add(
			&outcome->hints,
			"what the command left running was still working, so its output may be incomplete; it may go on for as long as a --timeout allows, such as --timeout 10m");
	if (cut->output)
		strv_add(
			&outcome->hints,
			"the end of the command's output is lost, as nothing read it in time; send it to a file");
}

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

	traffic_explain_losses(&outcome->traffic, &outcome->hints);
	if (!counts_as_leak || cut->work == WORK_PIPED || cut->output)
		explain(cut, outcome);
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
