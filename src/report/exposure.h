/* What a jar may still show of the caller's secrets. */
#pragma once

#include "plan/plan.h"

/* Appends a sentence for each, with its remedy. It never holds a secret's value. */
void exposure_list(const struct plan *plan, struct strv *warnings);
