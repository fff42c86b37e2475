/* Builds a real jar, and tells for each step of that how it went. */
#pragma once

#include "base/error.h"
#include "base/strv.h"
#include "config/settings.h"

enum health {
	HEALTH_UNTRIED, /* another step failed first */
	HEALTH_OK,
	HEALTH_FALLBACK,
	HEALTH_FAILED,
};

struct diagnosis {
	const char *step;
	enum health health;
	struct strv details; /* what works, which second choices were taken, or what failed */
	struct strv remedy;
};

/* A diagnosis for each step, in their order. */
struct checkup {
	struct diagnosis *items;
	size_t len;
};

#define AUTO_CHECKUP AUTO(checkup_clear)

/*
 * Fills @checkup, which is all zeroes. @project is the folder of belljar.ini, or NULL. It may
 * change @settings, to try the steps behind one that failed. Like jar_run(), it blocks signals.
 * Returns the signal that cut it short, or 0.
 */
int doctor_examine(struct checkup *checkup, struct settings *settings, const char *project);
void checkup_clear(struct checkup *checkup);

/* Whether belljar runs here, if only with fallbacks. */
bool checkup_is_fit(const struct checkup *checkup);

/* The word of `belljar doctor --json`. */
const char *health_name(enum health health);
