/*
 * Paths and variables that were written in another format's way: `a,b`, `[".env"]`, `conf\key`.
 * Each is a legal name, so without a check it would hide, keep or pass on nothing, in silence.
 * A file that exists is never taken for a typo.
 */
#pragma once

#include "base/strv.h"
#include "config/settings.h"

/* Fails if @word, in which quoted characters are blanked out, looks like a typo. Pure. */
int typos_check_spelling(const char *word, struct error *error);

/* The same for such a word of `env`, as far as its quotes matter. @next may be NULL. Pure. */
int typos_check_assignment(const char *word, const char *next, struct error *error);

bool typos_is_path_key(const char *key);

/* Fails if @value of the path setting @key names no file, and its @spelling looks like a typo. */
int typos_check_path(const char *key, const struct value *value, const char *spelling,
		     struct error *error);

/* Checks the paths and variables in @settings against what the host has. */
int typos_check(const struct settings *settings, const char *workspace, struct error *error);

/* Appends "KEY PATH" for each `read`, `write`, `hide` and `keep` that names no file now. */
void typos_list_absent(const struct settings *settings, struct strv *lines);

/* Refuses a path that is spelled as on Windows, where the backslash would be lost. */
int typos_check_backslash(const char *spelling, struct error *error);
