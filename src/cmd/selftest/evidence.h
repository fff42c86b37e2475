/* What one selftest observed, and its record. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "cmd/selftest/checks.h"

enum side {
	SIDE_JAR,
	SIDE_CONTROL
};

struct sighting {
	const struct check *check;
	char *seen[2]; /* by enum side; NULL if that was not observed */
};

struct evidence {
	struct sighting *items; /* one for each check, in their order */
	size_t len;
	unsigned int conditions; /* a set of enum condition */
	struct error error;	 /* why the lab or a jar could not be made */
	struct strv fallbacks;
	uint64_t wall_time;
};

#define AUTO_EVIDENCE AUTO(evidence_clear)

/* Starts with nothing observed. */
void evidence_init(struct evidence *evidence);
void evidence_clear(struct evidence *evidence);

/* The entry for the check of that name, or NULL. */
struct sighting *evidence_find(const struct evidence *evidence, const char *name);

/* Notes an observation. Several for one side of a check that differ become "mixed". */
void evidence_note(struct evidence *evidence, const char *name, enum side side, const char *seen);

enum result evidence_result(const struct evidence *evidence, const struct sighting *sighting);
size_t evidence_count(const struct evidence *evidence, enum result result);

/* The verdict. */
bool evidence_holds(const struct evidence *evidence);

/* Writes the whole record of belljar-selftest(1). */
void evidence_record(const struct evidence *evidence, struct json *json);
