#include "outcome/outcome.h"

#include "base/process.h"
#include "base/text.h"

void keeps_note(struct keeps *keeps, const char *glob, bool matched)
{
	FOR_EACH(keep, keeps) {
		if (streq(keep->glob, glob)) {
			keep->matched = keep->matched || matched;
			return;
		}
	}
	*LIST_ADD(keeps) = (struct keep){ xstrdup(glob), matched };
}

void keeps_clear(struct keeps *keeps)
{
	FOR_EACH(keep, keeps)
		free(keep->glob);
	free(keeps->items);
	*keeps = (struct keeps){ 0 };
}

void traffic_add(struct traffic *traffic, const struct door_use *use)
{
	FOR_EACH(known, traffic) {
		if (known->direct && known->kind == use->kind && known->jar_port == use->jar_port &&
		    known->port == use->port && streq(known->host, use->host)) {
			known->connections += use->connections + use->failures;
			known->lost += use->lost;
			return;
		}
	}
	*LIST_ADD(traffic) = *use;
}

void traffic_clear(struct traffic *traffic)
{
	free(traffic->items);
	*traffic = (struct traffic){ 0 };
}

void leaks_clear(struct leaks *leaks)
{
	FOR_EACH(leak, leaks)
		free(leak->program);
	free(leaks->items);
}

void outcome_clear(struct outcome *outcome)
{
	FOR_EACH(change, &outcome->changes)
		free(change->path);
	free(outcome->changes.items);
	leaks_clear(&outcome->leaks);
	leaks_clear(&outcome->running);
	keeps_clear(&outcome->keeps);
	error_clear(&outcome->error);
	error_clear(&outcome->exec_error);
	fallbacks_clear(&outcome->fallbacks);
	notices_clear(&outcome->notices);
	notices_clear(&outcome->discards);
	strv_clear(&outcome->hints);
	free(outcome->repeat_start);
	attempts_clear(&outcome->attempts);
	strv_clear(&outcome->skips.variables);
	traffic_clear(&outcome->traffic);
	*outcome = (struct outcome){ 0 };
}

void outcome_fail(struct outcome *outcome, struct error *error)
{
	if (!outcome->error.what) {
		outcome->error = *error;
		*error = (struct error){ 0 };
	}
}

static enum verdict find_verdict(const struct outcome *outcome, const struct settings *settings)
{
	if (outcome->error.what)
		return VERDICT_ERROR;
	if (outcome->timed_out)
		return VERDICT_TIMEOUT;
	if (settings->attempts != ATTEMPTS_WARN && attempts_offend(&outcome->attempts))
		return VERDICT_ATTEMPT;
	if (!outcome->ended)
		return outcome->interrupted ? VERDICT_INTERRUPTED : VERDICT_ERROR;
	/* A command that takes a signal and still passes has passed. */
	if (outcome->status != 0)
		return outcome->interrupted ? VERDICT_INTERRUPTED : VERDICT_FAILED;
	if ((settings->fail_on & FAIL_ON_DIRTY) && outcome->changes.not_kept)
		return VERDICT_DIRTY;
	if ((settings->fail_on & FAIL_ON_LEAK) && outcome->leaks.len)
		return VERDICT_LEAK;
	return VERDICT_PASSED;
}

static int find_exit_code(const struct outcome *outcome)
{
	switch (outcome->verdict) {
	case VERDICT_ERROR:
		return EXIT_BELLJAR;
	case VERDICT_TIMEOUT:
		return EXIT_TIMEOUT;
	case VERDICT_ATTEMPT:
		return EXIT_ATTEMPT;
	case VERDICT_DIRTY:
	case VERDICT_LEAK:
		return EXIT_FINDING;
	default:
		return outcome->ended ? process_exit_code(outcome->status)
				      : 128 + outcome->interrupted;
	}
}

void outcome_judge(struct outcome *outcome, const struct settings *settings)
{
	outcome->verdict = find_verdict(outcome, settings);
	outcome->exit_code = find_exit_code(outcome);
}

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = {
		[VERDICT_PASSED] = "passed",
		[VERDICT_FAILED] = "failed",
		[VERDICT_ATTEMPT] = "network-attempt",
		[VERDICT_DIRTY] = "dirty",
		[VERDICT_LEAK] = "leak",
		[VERDICT_TIMEOUT] = "timeout",
		[VERDICT_INTERRUPTED] = "interrupted",
		[VERDICT_ERROR] = "error",
	};

	return names[verdict];
}

const char *change_kind_name(enum change_kind kind)
{
	static const char *const names[] = {
		[CHANGE_CREATED] = "created",
		[CHANGE_MODIFIED] = "modified",
		[CHANGE_DELETED] = "deleted",
	};

	return names[kind];
}

const char *door_kind_name(enum door_kind kind)
{
	static const char *const names[] = {
		[DOOR_ALLOW] = "allow",
		[DOOR_FORWARD] = "forward",
		[DOOR_PUBLISH] = "publish",
	};

	return names[kind];
}
