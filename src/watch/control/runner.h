/* Processes that run tests, as the control socket knows them, and whose test an attempt is. */
#pragma once

#include "config/host.h"
#include "outcome/attempt.h"
#include "watch/owner/owner.h"

/* A label that has ended, and the pids that the jar gave out while it held. */
struct past_label {
	char *label;
	pid_t after, last;
};

/* An entry of the list that has grown since the runner last asked. */
struct grown_entry {
	size_t id;
	char *started_in; /* the earlier label under which its process began, or NULL */
	pid_t child; /* that process, or its ancestor right below the runner; 0 for the runner */
};

struct runner {
	pid_t pid;
	bool detached;	   /* it outlives its connections */
	char *label;	   /* or NULL */
	pid_t label_after; /* the newest pid when the label was set */
	struct {
		struct past_label *items;
		size_t len;
	} past_labels;

	struct host_patterns waivers;
	bool waives_all;

	struct {
		struct grown_entry *items;
		size_t len;
	} grown;
	struct {
		uint64_t *items; /* the growth of each entry, by id */
		size_t len;
	} counts;
	uint64_t unlisted, unlisted_excused;
};

/* The list does not own them. */
struct runners {
	struct runner **items; /* oldest first */
	size_t len;
};

void runner_clear(struct runner *runner);

/* Sets the label, which may be NULL, and ends the waivers. @newest is the last pid given out. */
void runner_set_label(struct runner *runner, const char *label, pid_t newest);

/* The newest detached runner of that process, or NULL. */
struct runner *runners_find_detached(const struct runners *runners, pid_t pid);

/* Appends to @candidates the one runner that @owner belongs to, or all that it might belong to. */
void runners_find_candidates(const struct runners *runners, const struct owner *owner,
			     struct runners *candidates);

/* Whether a pattern of any of them covers the attempt. */
bool runners_waive(const struct runners *runners, const struct attempt *attempt);

/* Sets `test`, `candidates` and `waived`. Only the array of candidates is the caller's to free. */
void runners_label(const struct runners *candidates, struct attempt *attempt);

/* Keeps for each candidate that entry @id grew by @count. */
void runners_tell(const struct runners *candidates, const struct owner *owner, size_t id,
		  uint64_t count);

/* The same for attempts that have no entry. */
void runners_tell_unlisted(const struct runners *candidates, bool exempt, uint64_t count);
