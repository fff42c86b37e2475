/* The jar has one user and one group. An overlay cannot copy up a file that names any other. */
#pragma once

#include "outcome/fallback.h"
#include "plan/caller.h"

/*
 * Why an overlay on the folder @lower would refuse a change that works outside, if it would. It
 * looks at the entries nearest the top only, so that a large tree starts as quickly as a small one.
 */
enum obstacle foreign_ids_find(const char *lower, const struct caller *caller);

/*
 * For a cache that is not the jar's user's: gives the layer @upper the folders of @lower, and its
 * lock files, so that new entries can be added. What that user may not read is left out.
 * Returns -1 and sets errno on failure.
 */
int foreign_ids_outline(int upper, int lower);
