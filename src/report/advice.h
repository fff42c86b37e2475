/* What the user should know after a run, and what to do next. */
#pragma once

#include "outcome/outcome.h"
#include "report/host-probe.h"

/*
 * Gives the judged @outcome its hints, and its errors their remedies. It looks at the host, so call
 * it where the jar was run. A second call does nothing.
 */
void advice_add(const struct plan *plan, struct outcome *outcome);

/* The lines of the remedy for a step that failed with the errno @code. The caller frees them. */
char *remedy_for_step(const struct host_policy *host, enum jar_step step, int code);
/* The same for the set-up of the filter seal. */
char *remedy_for_filter(int code);

/* Puts `--seal auto` before the remedy for a refusal of namespaces. */
void advice_offer_filter(struct error *error);

/* How to get the first choice. */
char *remedy_for_fallback(const struct fallback *fallback);

/*
 * Appends the lines that close a report of offending @attempts, which may be of @several kinds. The
 * last has an option to paste. @failed: the command did.
 */
void advice_on_attempts(const struct attempts *attempts, const struct doors *doors, bool several,
			bool failed, struct strv *lines);

#define ADVICE_ON_BLAME "to find the test behind each attempt, run again with --blame"

/* Whose attempt it is, or why that is not known; or NULL. The caller frees it. */
char *attempt_describe_test(const struct attempt *attempt);

/* One line to free about the globs that never matched, or NULL. */
char *keeps_describe(const struct keeps *keeps);

/* Appends a line for each way in which a jar may still show a secret, but never its value. */
void exposure_list(const struct plan *plan, struct strv *warnings);
