/*
 * The host's side of `cache`; plan/caches.h has the names. Beside its tree, an entry holds a lock
 * that its runs share, and a mark for each run that has not come to a proper end.
 */
#pragma once

#include "plan/plan.h"

/* One run's hold on one cache. */
struct lease {
	const struct mount *cache;
	int entry, lock;
	char *mark;
	char *existing; /* if the jar makes the mount's place on the host: the folder above that */
};

struct leases {
	struct lease *items;
	size_t len;
};

/*
 * Makes each of the plan's caches ready for the jar's user, and holds it. What a killed run has
 * touched in one is deleted first, once no other run is using it.
 */
int store_lease(struct leases *leases, const struct plan *plan, struct error *error);

/*
 * Dates the run's products back, so that none looks newer than an edit that it has missed. With
 * @killed, some file may be half written, so the marks stay. With @rewritten, the command has
 * changed a source in a way that the host will not see.
 */
void store_release(struct leases *leases, bool killed, bool rewritten);

struct cleaned {
	size_t caches;
	uint64_t bytes;
};

/* Deletes the entries of plan->shelf, and adds them to @cleaned. One that is in use is an error. */
int store_clean(const struct plan *plan, struct cleaned *cleaned, struct error *error);
