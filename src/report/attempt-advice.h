/* What to do about blocked attempts. */
#pragma once

#include "outcome/attempt.h"
#include "plan/doors.h"

/* The attempts that fail the run, one for each row of the report. The list does not own them. */
struct offenders {
	const struct attempt **items;
	size_t len;
};

/* Appends the report's closing lines. The last has an option to paste. @failed: the command did. */
void attempt_advice(const struct offenders *offenders, const struct doors *doors, bool failed,
		    struct strv *lines);
