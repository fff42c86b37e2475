/*
 * Paths and variables that were written in another format's way: `a,b`, `[".env"]`, `conf\key`.
 * Each is a legal name, so without a check it would hide, keep or pass on nothing, in silence.
 * A file that exists is never taken for a slip.
 */
#pragma once

#include "plan/plan.h"

/* Fails if @word, in which quoted characters are blanked out, looks like a slip. Pure. */
int slips_check_spelling(const char *word, struct error *error);

/* The same for such a word of `env`, as far as its quotes matter. @next may be NULL. Pure. */
int slips_check_assignment(const char *word, const char *next, struct error *error);

bool slips_is_path_key(const char *key);

/* Fails if @value of the path setting @key names no file, and its @spelling looks like a slip. */
int slips_check_path(const char *key, const struct value *value, const char *spelling,
		     struct error *error);

/* Checks the paths and variables in the settings of @plan against what the host has. */
int slips_check(const struct plan *plan, struct error *error);

/* Appends "KEY PATH" for each `read`, `write`, `hide` and `keep` that names no file now. */
void slips_list_absent(const struct plan *plan, struct strv *lines);
