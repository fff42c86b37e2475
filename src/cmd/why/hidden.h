/*
 * The paths that the jar hides. Each suspect is hidden entirely and holds no store of credentials,
 * so it can be shown, and suggested, as it is. A folder that is not like that gives its entries.
 */
#pragma once

#include "cmd/why/suspects.h"

/* What a trial must copy into memory is tried only up to this size. */
#define HIDDEN_COPY_MAX (128U << 20)

/* Adds what the home holds, and what a variable, an argument or a link in the workspace names. */
void hidden_gather(struct suspects *suspects, struct ids *ids);

/* Adds the paths that the jar leaves out @whole, or else those that it shows without a secret. */
void hidden_add_withheld(struct suspects *suspects, bool whole, struct ids *ids);

/* Adds the entries of a suspect, if it is a folder, no package, and has at most `width` of them. */
void hidden_split(struct suspects *suspects, size_t id, struct ids *parts);
