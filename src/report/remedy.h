/* Why a host refuses a step of the set-up, and what its user can do about that. */
#pragma once

#include "outcome/outcome.h"
#include "report/host-probe.h"

/* On the host's side: gives @error, which @step ended in, a remedy unless it has one. */
void remedy_add(struct error *error, enum jar_step step);

/* The lines of that remedy, for a step that failed with the errno @code. The caller frees them. */
char *remedy_for_step(const struct host_policy *host, enum jar_step step, int code);

/* Likewise, how to get the first choice. */
char *remedy_for_fallback(const struct fallback *fallback);
