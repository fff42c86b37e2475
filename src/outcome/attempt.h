/* The blocked attempts of one run: init lists them, the supervisor reports them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/json.h"
#include "base/strv.h"
#include "config/host.h"

/* The most entries in a record. What does not fit is counted as unlisted. */
#define ATTEMPTS_MAX 10000
#define ATTEMPT_TIMES_MAX 32

struct plan;

enum protocol {
	PROTOCOL_DNS,
	PROTOCOL_TCP,
	PROTOCOL_UDP,
	PROTOCOL_ICMP,
	PROTOCOL_PROXY,
	PROTOCOL_OTHER,
};

/* Why --blame has named no test. */
enum blame_gap {
	GAP_NONE,
	GAP_NOT_REPEATED,
	GAP_FEWER,
	GAP_NOT_WITHOUT_DOORS,
	GAP_NO_SINGLE_TEST,
	GAP_CAPPED,
	GAP_STOPPED,
};

/* One entry stands for all attempts that differ in nothing but the pid. */
struct attempt {
	enum protocol protocol;
	char *host; /* a name, or an address without brackets */
	int port;   /* 0 if there is none */
	uint64_t count;
	pid_t pid;		/* of the first process that made it; 0 if that is unknown */
	struct strv programs;	/* from the command down to that process */
	char *test;		/* the label of belljar-control(7), or NULL */
	struct strv candidates; /* without a test: the labels of those that may have made it */
	bool ignored;		/* by `ignore` or `blackhole` */
	bool waived;		/* over the control socket */
	struct {
		uint64_t *items; /* by the wall clock */
		size_t len;
	} times;	    /* if the plan asks for them */
	struct strv repeat; /* from --blame: the command that makes it again */
	enum blame_gap gap;
	/* Only while init judges it: the names that the hosts file lists for an address, or NULL.
	 */
	const struct strv *aliases;
};

/* All zeroes is the empty list of a jar that was never watched. */
struct attempts {
	struct attempt *items;
	size_t len;
	uint64_t unlisted;	   /* these fail the run */
	uint64_t unlisted_excused; /* these were ignored or waived */
	bool names_watched;
	bool addresses_watched;
	/* Where addresses were not watched: the errno that says why, and what found no route. */
	int unwatched_cause;
	uint64_t unrouted;
};

#define AUTO_ATTEMPTS AUTO(attempts_clear)

void attempt_clear(struct attempt *attempt);
void attempts_clear(struct attempts *attempts);

/* Fills @copy with all but the count and the times. */
void attempt_copy(struct attempt *copy, const struct attempt *like);

/* The word of the record. */
const char *protocol_name(enum protocol protocol);

/* What to tell the user; NULL for GAP_NONE. */
const char *blame_gap_describe(enum blame_gap gap);

/* Whether it is neither ignored nor waived. */
bool attempt_offends(const struct attempt *attempt);

/* Whether one of @patterns covers its host, by any name. */
bool attempt_matches(const struct attempt *attempt, const struct host_patterns *patterns);
/* Whether `ignore` or `blackhole` does. */
bool attempt_is_ignored(const struct attempt *attempt, const struct plan *plan);

/* Whether an entry offends, or an attempt that is unlisted. */
bool attempts_offend(const struct attempts *attempts);

/* Appends the list to @out, for the channel. A watcher's list fits in MESSAGE_MAX. */
void attempts_pack(const struct attempts *attempts, struct buf *out);

/* Replaces @attempts. Returns -1, and leaves them as they were, if @data is no packed list. */
int attempts_unpack(struct attempts *attempts, const char *data, size_t len);

/* The record's word for what was watched: "all", "names", or NULL. */
const char *attempts_watched(const struct attempts *attempts);

/* Adds the members of one entry to an open object. */
void attempt_add_json(struct json *json, const struct attempt *attempt);

/* Adds the record's "attempts", the members that begin with that word, and "watched". */
void attempts_add_json(struct json *json, const struct attempts *attempts);
