/* Works out the verdict of a record again, by the rules that first gave it. Pure. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct verified {
	const char *subject; /* "run", "stages" or "selftest" */
	const char *verdict;
	int exit_code;
	bool passed;
};

/*
 * Reads the record of a run, of stages or of a selftest. A NUL follows the @len bytes. It fails for
 * one that is malformed, incomplete, newer than this program, or at odds with itself.
 */
int verify_record(const char *text, size_t len, struct verified *verified, struct error *error);
