/* The search behind --blame. This is for the files of this folder alone. */
#pragma once

#include "cmd/trials/trials.h"

/* A host and port that the first run tried, without any test being named. */
struct blame_target {
	const struct attempt *like;
	uint64_t made;	    /* how often it did */
	uint64_t repeated;  /* how often the whole command did again */
	uint64_t explained; /* the sum of its findings */
	bool inexact;	    /* a test tries it repeatedly, so no sum shows that all are found */
	bool is_settled;    /* an earlier search has dealt with it */
};

struct finding {
	size_t target;
	uint64_t count;
	struct strv programs;	/* that have tried the target in its trial */
	char *test;		/* a test's name, or words for a set-up; or NULL */
	struct strv candidates; /* in its place: tests that cannot be run apart */
	struct strv repeat;	/* the command */
};

struct inquiry {
	struct trials trials;
	size_t max_trials;
	bool capped;
	bool by_host;	  /* the first run had doors, with which an attempt takes another form */
	int products;	  /* of the first run; 0 while trials build for themselves */
	const char *unit; /* that is being searched, or NULL */
	struct {
		struct blame_target *items;
		size_t len;
	} targets;
	struct {
		struct finding *items;
		size_t len;
	} findings;
};

/* The number of the target that @attempt is for, or ID_NONE. */
size_t inquiry_target(const struct inquiry *inquiry, const struct attempt *attempt);

/* Adds the findings for the command's @call. Returns -1 once no more trials may run. */
int inquiry_examine(struct inquiry *inquiry, size_t call);
