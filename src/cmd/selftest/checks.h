/* What `belljar selftest` claims, what it has observed, and the rule that gives its verdict. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/json.h"
#include "config/settings.h"

/* What a host has, or how it was used. A check applies only if all that it needs is there. */
enum condition {
	HAS_PID_NAMESPACE = 1 << 0,
	HAS_NFTABLES = 1 << 1,
	HAS_IPV6 = 1 << 2,
	HAS_HOST_ROOT = 1 << 3,
	HAS_SECOND_USER = 1 << 4,
	HAS_OWN_NETWORK = 1 << 5,
	HAS_ADDRESS4 = 1 << 6,
	HAS_ADDRESS6 = 1 << 7,
	HAS_RESOLVER = 1 << 8,
	HAS_TMP = 1 << 9,
	HAS_SCOPES = 1 << 10,
	HAS_ETC_FILE = 1 << 11,
	/* One of these holds. The record names the seal instead. */
	UNDER_NAMESPACES = 1 << 12,
	UNDER_FILTER = 1 << 13,
};

/* What a lab with namespaces always gives a jar with namespaces. Older records leave them out. */
#define CONDITIONS_GRANTED \
	(HAS_SECOND_USER | HAS_OWN_NETWORK | HAS_ADDRESS4 | HAS_ADDRESS6 | HAS_RESOLVER | HAS_TMP)
/* Those that every record has. */
#define CONDITIONS_OF_HOST (HAS_PID_NAMESPACE | HAS_NFTABLES | HAS_IPV6 | HAS_HOST_ROOT)

struct condition_row {
	enum condition condition;
	const char *name;    /* in the record */
	const char *without; /* why a check is skipped */
};

/* What is observed is a word, which counts, and perhaps ": " and details, which do not. */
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

enum side {
	SIDE_JAR,
	SIDE_CONTROL
};

struct observation {
	const struct check *check;
	char *seen[2]; /* by enum side; NULL if that was not observed */
};

struct selftest {
	struct observation *items; /* one for each check of the seal, in their order */
	size_t len;
	unsigned int conditions; /* a set of enum condition */
	struct error error;	 /* why the lab or a jar could not be made */
	struct strv fallbacks;
	uint64_t wall_time;
};

#define AUTO_SELFTEST AUTO(selftest_clear)

/* Starts with nothing observed, and CONDITIONS_GRANTED. */
void selftest_init(struct selftest *selftest, enum seal_mode seal);
void selftest_clear(struct selftest *selftest);

/* The entry for the check of that name, or NULL. */
struct observation *selftest_find(const struct selftest *selftest, const char *name);

/* Notes an observation. Several for one side of a check that differ become "mixed". */
void selftest_note(struct selftest *selftest, const char *name, enum side side, const char *seen);

enum result selftest_result(const struct selftest *selftest, const struct observation *observation);
size_t selftest_count(const struct selftest *selftest, enum result result);

/* The word of the setting and the record. */
const char *selftest_seal(const struct selftest *selftest);

/* The verdict. */
bool selftest_holds(const struct selftest *selftest);

/* Writes the whole record of belljar-selftest(1). */
void selftest_record(const struct selftest *selftest, struct json *json);
