/* What `belljar selftest` claims, and the rule that turns observations into its verdict. Pure. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

/* What a host has, or how it was used. A check applies only if all that it needs is there. */
enum condition {
	HAS_PID_NAMESPACE = 1 << 0,
	HAS_NFTABLES = 1 << 1,
	HAS_IPV6 = 1 << 2,
	HAS_HOST_ROOT = 1 << 3,
};

struct condition_row {
	enum condition condition;
	const char *name;    /* in the record */
	const char *without; /* why a check is skipped */
};

/* An observation is a word, which counts, and perhaps ": " and details, which do not. */
struct check {
	const char *name;
	const char *claim;
	const char *in_jar;   /* the word to observe in the jar */
	const char *control;  /* the word to observe without one; NULL if there is no control */
	unsigned int needs;   /* a set of enum condition */
	bool host_may_refuse; /* if the control is refused too, the check shows nothing */
};

/* Each ends in a row without a name. */
extern const struct condition_row conditions_table[];
extern const struct check checks_table[];

enum result {
	RESULT_PASSED,
	RESULT_FAILED,
	RESULT_SKIPPED
};

/* Whether @observation, which may be NULL, has that word. */
bool observation_is(const char *observation, const char *word);

/* An observation is NULL if it was not made. */
enum result check_judge(const struct check *check, unsigned int conditions, const char *in_jar,
			const char *control);

/* Why a check was skipped. */
const char *check_excuse(const struct check *check, unsigned int conditions);

/* The word of the record. */
const char *result_name(enum result result);
