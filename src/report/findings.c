/* A stage's outcome in few words, for a table of many. */
#include "report/suite.h"

#include <inttypes.h>
#include <sys/wait.h>

#include "base/text.h"

#define DETAILS_MAX 100

struct findings {
	struct strv brief;
	struct strv details;
	size_t details_left_out;
};

static void add_detail(struct findings *findings, char *line)
{
	if (findings->details.len < DETAILS_MAX)
		strv_take(&findings->details, text_printable(line));
	else
		findings->details_left_out++;
	free(line);
}

static void add_both(struct findings *findings, char *text)
{
	strv_take(&findings->brief, text_printable(text));
	add_detail(findings, text);
}

static void add_ending(struct findings *findings, const struct outcome *outcome)
{
	const struct error *error = outcome->error.what ? &outcome->error : &outcome->exec_error;
	int status = outcome->status;

	if (error->what)
		add_both(findings, error_describe(error));
	else if (outcome->timed_out)
		add_both(findings, xstrdup("ran out of time"));
	else if (outcome->ended && WIFSIGNALED(status))
		add_both(findings, xasprintf("signal %d (%s)", WTERMSIG(status),
					     strsignal(WTERMSIG(status))));
	else if (outcome->ended && WEXITSTATUS(status))
		add_both(findings, xasprintf("exit %d", WEXITSTATUS(status)));
}

static char *describe_target(const struct attempt *attempt)
{
	if (!attempt->port)
		return xstrdup(attempt->host);
	return xasprintf(strchr(attempt->host, ':') ? "[%s]:%d" : "%s:%d", attempt->host,
			 attempt->port);
}

static void add_attempts(struct findings *findings, const struct attempts *attempts)
{
	AUTO_FREE char *first = NULL;
	uint64_t count = attempts->unlisted;

	FOR_EACH(attempt, attempts) {
		if (!attempt_offends(attempt))
			continue;

		AUTO_FREE char *target = describe_target(attempt);
		AUTO_FREE char *programs = strv_join(&attempt->programs, " > ");

		add_detail(findings, xasprintf("blocked: %s %s x%" PRIu64 "%s%s%s%s",
					       protocol_name(attempt->protocol), target,
					       attempt->count, *programs ? " by " : "", programs,
					       attempt->test ? " in " : "", attempt->test ?: ""));
		first = first ?: text_printable(target);
		count++;
	}
	if (count)
		strv_take(&findings->brief, xasprintf("%" PRIu64 " network attempt%s (%s%s)", count,
						      text_plural(count), first ?: "unlisted",
						      first && count > 1 ? ", ..." : ""));
}

static void add_changes(struct findings *findings, const struct changes *changes)
{
	FOR_EACH(change, changes)
		if (!change->kept)
			add_detail(findings, xasprintf("%s: %s", change_kind_name(change->kind),
						       change->path));
	if (changes->dirt)
		strv_take(&findings->brief, xasprintf("%" PRIu64 " changed path%s", changes->dirt,
						      text_plural(changes->dirt)));
}

static void add_leaks(struct findings *findings, const struct leaks *leaks)
{
	FOR_EACH(leak, leaks)
		add_detail(findings,
			   xasprintf("left running: %s (pid %d)", leak->program, leak->pid));
	if (leaks->len)
		strv_take(&findings->brief, xasprintf("%zu process%s left running", leaks->len,
						      leaks->len == 1 ? "" : "es"));
}

void stage_end(struct stage *stage, const struct settings *settings, const struct outcome *outcome)
{
	struct stage_result *result = &stage->result;
	struct findings findings = { 0 };

	add_ending(&findings, outcome);
	add_attempts(&findings, &outcome->attempts);
	/* Every build changes its workspace: that is a finding only for those who asked. */
	if (settings->fail_on & FAIL_ON_DIRTY)
		add_changes(&findings, &outcome->changes);
	add_leaks(&findings, &outcome->leaks);
	if (findings.details_left_out)
		strv_take(&findings.details, xasprintf("and %zu more", findings.details_left_out));

	stage->state = STAGE_ENDED;
	result->verdict = outcome->verdict;
	result->exit_code = outcome->exit_code;
	result->wall_time = outcome->wall_time;
	result->findings = strv_join(&findings.brief, "; ");
	result->details = strv_join(&findings.details, "\n");
	FOR_EACH(keep, &outcome->keeps)
		keeps_note(&result->keeps, keep->glob, keep->matched);
	strv_clear(&findings.brief);
	strv_clear(&findings.details);
}
